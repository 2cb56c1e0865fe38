"""Why a step was left out, or came to nothing. `{}` is the omission's detail."""

from trimton.model.records import Reason

UNREDUCED = "so the script is as it was given."
_NO_MODULE = "there is no reproducer.mlir."
_MODULE = "reproducer.mlir is not reduced"

OMISSIONS = {
    Reason.TROUBLE: "{}",
    Reason.COMMAND_RAN_ONCE: (
        "A command is neither repeated nor run under compute-sanitizer. For that, give its script as PATH."
    ),
    Reason.NO_TORCH_SCRIPT: "The kernel's own torch operations were not seen to fail this way by themselves, "
    "so there is no minimized_torch.py.",
    Reason.NO_TWO_LAUNCHES: "There is no script with both launches: {}.",
    Reason.TORCH_LACKS_CARD: "This machine has a GPU, but its torch ({}) cannot use it.",
    Reason.NO_SANITIZER: "compute-sanitizer is unavailable here: {}.",
    Reason.NO_ONE_LAUNCH: (
        "No one launch shows the failure, so the script holds all the code, with its modules joined in."
    ),
    Reason.COPY_DID_NOT_FAIL: f"Trimton's copy of the script did not fail this way, {UNREDUCED}",
    Reason.COPY_DID_NOT_RUN: "The script is as it was given, because Trimton's copy of it could not run: {}",
    Reason.UNCONFIRMED: f"No reduced script failed in a fresh process, {UNREDUCED}",
    Reason.NOTHING_SMALLER: "Reduced, it would be larger ({} tokens) than the input, so the input is the result.",
    Reason.INPUT_NOT_STANDALONE: "The result is larger than the input, which is no one file that fails by itself.",
    Reason.INPUT_UNCONFIRMED: "The result is larger than the input, which did not fail again in a fresh process.",
    Reason.BISECTION_CUT_SHORT: "Bisection was cut short, so some releases, targets or workarounds were not tried.",
    Reason.ACCESSES_UNCHECKED: "The minimized script's accesses are not known to lie within its tensors: {}.",
    Reason.FRONTEND_HAS_NO_MODULE: f"The frontend stops before there is a valid MLIR module, so {_NO_MODULE}",
    Reason.HOST_HAS_NO_MODULE: "The error is outside the compiler, so there is no MLIR module and no reproducer.mlir.",
    Reason.MODULE_IS_SLOW: "reproducer.mlir leads to the slow step. It was neither reduced nor replayed.",
    Reason.MODULE_NOT_SAVED: "The failure did not come back when the MLIR module was to be saved.",
    Reason.MODULE_DOES_NOT_REPLAY: f"{_MODULE}: it is the failing step's input, but does not fail when replayed.",
    Reason.MODULE_UNREADABLE: f"{_MODULE}: Trimton cannot read the form that this release prints.",
    Reason.MODULE_UNCONFIRMED: f"{_MODULE}, and did not fail again in a fresh process.",
    Reason.REDUCED_MODULE_UNCONFIRMED: f"{_MODULE}: the reduced module did not fail again in a fresh process.",
    Reason.NO_STACK: "No C++ stack could be taken of the crash.",
    Reason.TEST_DOES_NOT_FAIL: "There is no {}: written as a test, the result did not fail this way.",
    Reason.ONLY_ON_CARD: f"This error shows only when kernels really run, {UNREDUCED}",
    Reason.NO_KERNEL_FAULTED: f"No launch of a `triton.jit` kernel faulted, {UNREDUCED}",
    Reason.LAUNCH_NOT_CAPTURED: f"A second run did not capture the launch{{}}, {UNREDUCED}",
    Reason.LAUNCH_NOT_WRITTEN: f"The launch could not be written as a script of its own, {UNREDUCED}",
    Reason.FAULT_NOT_FOUND: f"The interpreter could not find the faulting operation ({{}}), {UNREDUCED}",
    Reason.NO_FAULT_IN_INTERPRETER: (
        f"The interpreter runs this launch without such a fault, which points at the compiler or a race, {UNREDUCED}"
    ),
    Reason.DOES_NOT_FAIL_ALONE: f"The program that the interpreter suspects does not fail alone, {UNREDUCED}",
    Reason.CHECK_DID_NOT_FAIL_AGAIN: f"The check held in {{}} runs that recorded its launches, {UNREDUCED}",
    Reason.HOST_CODE_KEPT: (
        "Host code was left as it is, because with `--unconfined` no sandbox would contain an edit of it."
    ),
    Reason.MODULES_NOT_JOINED: f"Joining its modules could change what it does, {UNREDUCED}",
}
