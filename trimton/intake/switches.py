"""The environment variables that a reporter set and that change what the compiler does."""

import re

from trimton.intake.mentions import lead_in

# None of these names a path or a program, turns on the interpreter, picks the target, or only prints.
ALLOWED = frozenset(
    {
        "ALLOW_LHS_TMEM_LAYOUT_CONVERSION",
        "AMDGCN_ANALYZE_SMALL_TENSOR_RANGE",
        "AMDGCN_SCALARIZE_PACKED_FOPS",
        "AMDGCN_USE_BUFFER_ATOMICS",
        "AMDGCN_USE_BUFFER_OPS",
        "DISABLE_FAST_REDUCTION",
        "DISABLE_LLVM_OPT",
        "DISABLE_MMA_V3",
        "DISABLE_MMA_V5",
        "DISABLE_PTXAS_OPT",
        "ENABLE_LHS_TO_TMEM",
        "ENABLE_TMA",
        "MLIR_DISABLE_MULTITHREADING",
        "STORE_TMEM_TO_GLOBAL_BYPASS_SMEM",
        "TRITON_ALLOW_NON_CONSTEXPR_GLOBALS",
        "TRITON_DEBUG",
        "TRITON_DEFAULT_FP_FUSION",
        "TRITON_DISABLE_LINE_INFO",
        "TRITON_DISABLE_RESHAPE_ENCODING_INFERENCE",
        "TRITON_F32_DEFAULT",
        "TRITON_FORCE_DISABLE_FP_FUSION",
        "TRITON_HIP_GLOBAL_PREFETCH",
        "TRITON_HIP_LOCAL_PREFETCH",
        "TRITON_HIP_USE_ASYNC_COPY",
        "TRITON_HIP_USE_BLOCK_PINGPONG",
        "TRITON_HIP_USE_COEXEC_SCHEDULER",
        "TRITON_HIP_USE_EXPERT_SCHEDULING",
        "TRITON_HIP_USE_IN_THREAD_TRANSPOSE",
    }
)

_SETTING = re.compile(
    rf"\b(?P<name>{'|'.join(sorted(ALLOWED))})[\"'\]]{{0,2}} ?[=:] ?[\"']?"
    r"(?P<value>\w[\w,-]{0,60}+)(?![\w/\\-]|\.\w)(?=(?P<after>.{0,120}))",
    re.ASCII,
)
# Applying a switch that the text offers as a cure would hide the failure.
_CURE = re.compile(r"work(?:s|ed|[ -]?around)|\b(?:fix|avoid|resolve|solve|try|goes away|disappear)", re.IGNORECASE)


def find_switches(text: str) -> dict[str, str]:
    return {
        match["name"]: match["value"].rstrip(",")
        for match in _SETTING.finditer(text)
        if not _CURE.search(f"{lead_in(text, match.start())} {match['after']}")
    }
