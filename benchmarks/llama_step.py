"""One training step of a small Llama, as a user would write it. `benchmarks.real_programs` runs it under torchrun."""

import os

import torch
import torch.distributed as dist
from liger_kernel.transformers import apply_liger_kernel_to_llama
from torch.nn.parallel import DistributedDataParallel
from transformers import LlamaConfig, LlamaForCausalLM

dist.init_process_group("nccl")
rank = int(os.environ["LOCAL_RANK"])
torch.cuda.set_device(rank)
apply_liger_kernel_to_llama()
config = LlamaConfig(
    vocab_size=1024,
    hidden_size=128,
    intermediate_size=256,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    use_cache=False,
)
model = LlamaForCausalLM(config).to("cuda", torch.bfloat16).train()
model.gradient_checkpointing_enable(gradient_checkpointing_kwargs={"use_reentrant": False})
wrapped = torch.compile(DistributedDataParallel(model, device_ids=[rank]))
optimizer = torch.optim.AdamW(wrapped.parameters())
tokens = torch.randint(config.vocab_size, (2, 64), device="cuda")
wrapped(input_ids=tokens, labels=tokens).loss.backward()
optimizer.step()
dist.destroy_process_group()
print("THE STEP IS DONE")
