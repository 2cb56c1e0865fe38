# One step of beam search. Scores and token ids are packed into one integer so that they sort together.
import argparse

import torch
import triton
import triton.language as tl


@triton.jit
def pack(score, token):
    bits = score.to(tl.int32, bitcast=True)
    ordered = tl.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    return (ordered.to(tl.int64) << 32) | token.to(tl.int64)


@triton.jit
def unpack(key):
    ordered = (key >> 32).to(tl.int32)
    bits = tl.where(ordered < 0, ordered ^ 0x7FFFFFFF, ordered)
    return bits.to(tl.float32, bitcast=True), key.to(tl.int32)


@triton.jit
def penalize(logits, counts, repetition, frequency):
    scaled = tl.where(logits > 0, logits / repetition, logits * repetition)
    return tl.where(counts > 0, scaled, logits) - frequency * counts.to(tl.float32)


@triton.jit
def count_tokens_kernel(history_ptr, counts_ptr, length, stride_history, stride_counts, BLOCK: tl.constexpr):
    beam = tl.program_id(0)
    position = tl.arange(0, BLOCK)
    token = tl.load(history_ptr + beam * stride_history + position, mask=position < length, other=0)
    tl.atomic_add(counts_ptr + beam * stride_counts + token, 1, mask=position < length)


@triton.jit
def candidates_kernel(
    logits_ptr, counts_ptr, beam_score_ptr, finished_ptr, score_out_ptr, token_out_ptr,
    vocab, length, min_length, eos, temperature, repetition, frequency, stride_logits, stride_counts,
    WIDTH: tl.constexpr, BLOCK: tl.constexpr, PENALTIES: tl.constexpr,
):
    beam = tl.program_id(0)
    rank = tl.arange(0, WIDTH)
    so_far = tl.load(beam_score_ptr + beam)
    if tl.load(finished_ptr + beam) != 0:
        tl.store(score_out_ptr + beam * WIDTH + rank, tl.where(rank == 0, so_far, float("-inf")))
        tl.store(token_out_ptr + beam * WIDTH + rank, eos)
        return

    best = pack(tl.full((WIDTH,), float("-inf"), tl.float32), rank)
    top = float("-inf")
    total = 0.0
    start = 0
    while start < vocab:
        token = start + tl.arange(0, BLOCK)
        ok = token < vocab
        logits = tl.load(logits_ptr + beam * stride_logits + token, mask=ok, other=float("-inf")).to(tl.float32)
        if PENALTIES:
            counts = tl.load(counts_ptr + beam * stride_counts + token, mask=ok, other=0)
            logits = penalize(logits, counts, repetition, frequency)
        logits = tl.where((token == eos) & (length < min_length), float("-inf"), logits / temperature)

        new_top = tl.maximum(top, tl.max(logits, 0))
        total = total * tl.exp(top - new_top) + tl.sum(tl.exp(logits - new_top), 0)
        top = new_top

        # One run falls and the other rises, so their elementwise maximum is the top of both.
        local = tl.topk(pack(logits, token), WIDTH)
        best = tl.sort(tl.maximum(best, local))
        start += BLOCK

    logit, token_id = unpack(best)
    place = beam * WIDTH + WIDTH - 1 - rank
    tl.store(score_out_ptr + place, so_far + logit - top - tl.log(total))
    tl.store(token_out_ptr + place, token_id)


def step(logits, history, scores, finished, args):
    beams, vocab = logits.shape
    length = history.shape[1]
    counts = torch.zeros(beams, vocab, dtype=torch.int32, device="cuda")
    count_tokens_kernel[(beams,)](history, counts, length, history.stride(0), counts.stride(0),
                                  BLOCK=triton.next_power_of_2(length))

    width = triton.next_power_of_2(args.beams)
    candidate_scores = torch.empty(beams, width, device="cuda")
    candidate_tokens = torch.empty(beams, width, dtype=torch.int32, device="cuda")
    candidates_kernel[(beams,)](
        logits, counts, scores, finished, candidate_scores, candidate_tokens,
        vocab, length, args.min_length, args.eos, args.temperature, args.repetition, args.frequency,
        logits.stride(0), counts.stride(0),
        WIDTH=width, BLOCK=512, PENALTIES=args.repetition != 1.0 or args.frequency != 0.0, num_warps=4)

    scores, chosen = candidate_scores.view(args.batch, -1).topk(args.beams)
    tokens = candidate_tokens.view(args.batch, -1).gather(1, chosen).flatten()
    parents = (chosen // width + torch.arange(args.batch, device="cuda")[:, None] * args.beams).flatten()
    return torch.cat([history[parents], tokens[:, None]], 1), scores.flatten(), (tokens == args.eos).int()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--batch", type=int, default=5)
    parser.add_argument("--beams", type=int, default=1)
    parser.add_argument("--eos", type=int, default=2)
    parser.add_argument("--min-length", type=int, default=24)
    parser.add_argument("--temperature", type=float, default=0.9)
    parser.add_argument("--repetition", type=float, default=1.15)
    parser.add_argument("--frequency", type=float, default=0.1)
    args = parser.parse_args()

    torch.manual_seed(9)
    rows, vocab = args.batch * args.beams, 32003
    history = torch.randint(3, vocab, (rows, 19), dtype=torch.int32, device="cuda")
    logits = torch.randn(rows, vocab, dtype=torch.bfloat16, device="cuda")
    finished = torch.zeros(rows, dtype=torch.int32, device="cuda")
    history, scores, finished = step(logits, history, torch.zeros(rows, device="cuda"), finished, args)
    print(history.shape, scores.shape)


if __name__ == "__main__":
    main()
