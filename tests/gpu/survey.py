"""Says what this GPU does where no document promises anything, and packs the evidence.

usage: python -m tests.gpu.survey ARCHIVE

`tracecp doctor` covers the driver API. This adds what takes the toolkit. The archive holds the
lines and the recordings, and no report, since reports quote source text.
"""

import os
import shutil
import sys
import tarfile
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

from tests.capture import recording as rec
from tests.capture import table
from tests.known_answer.harness import EXAMPLES, VARIANTS
from tests.support.paths import LIBRARY, ON_GPU, SIMULATOR, TRACECP
from tests.support.tracing import capture

LAUNCHER = [] if ON_GPU else [SIMULATOR]
STEPS = 40


def record(folder, variant, example, mode, **variables):
    """Under a bare LD_PRELOAD. Gives None if nothing was recorded."""
    name = "-".join([example, mode, variant, *map(str.lower, variables)])
    with tempfile.TemporaryDirectory() as output:
        variables |= {"LD_PRELOAD": str(LIBRARY), "TRACECP_OUTPUT": output, "TRACECP_ANALYZE": "0"}
        program = EXAMPLES / VARIANTS[variant] / example
        capture([*LAUNCHER, program, mode], env=os.environ | variables)
        for path in Path(output).glob("*/recording.tracecp"):
            return rec.Recording(shutil.copy(path, folder / f"{name}.tracecp"))
    return None


def joined(recording):
    ids = {call.correlation for call in recording.all_calls}
    return sum(bool({op.correlation, op.runtime_correlation} & ids - {0}) for op in recording.ops)


def static_runtime(recording):
    names = Counter(call.name for call in recording.calls())
    seen = names["cudaLaunchKernel"], names["cudaMemcpy"], joined(recording)
    whose = "NVIDIA's" if ON_GPU else "the simulator's"
    return seen == (STEPS, STEPS, 2 * STEPS), (
        f"{whose}, with LD_PRELOAD alone: {seen[0]} launches and {seen[1]} copies of {STEPS} each"
        f" were seen, and {seen[2]} operations joined to them"
    )


def chevrons(recording):
    rows = list(table.rows())
    forms = {f"{rows[call.call].symbol} (id {rows[call.call].id})" for call in recording.launches}
    streams = sum(bool(call.flags & rec.HAS_STREAM) for call in recording.launches)
    return streams == STEPS, (
        f"CUPTI reports it as {', '.join(sorted(forms))}; {streams} of {STEPS} launches have their"
        " stream"
    )


def runtime_ids(recording):
    return joined(recording) == 2 * STEPS, (
        f"without CUPTI's records of calls, {joined(recording)} of {2 * STEPS} kernels and copies"
        " were joined to their runtime calls"
    )


def survey(folder):
    """Gives the lines, and whether all is well."""
    doctor = capture([*LAUNCHER, TRACECP, "doctor", "--archive", folder / "doctor.tar.gz"], 600)
    lines, is_well = [doctor.stdout.rsplit("\nok    archive", 1)[0]], doctor.returncode == 0
    static = record(folder, "static", "readback", "bad")
    unrecorded = record(folder, "shared", "readback", "bad", TRACECP_CUPTI_CALL_RECORDS="0")
    for topic, check, recording in [
        ("static cudart", static_runtime, static),
        ("<<<>>>", chevrons, static),
        ("runtime's ids", runtime_ids, unrecorded),
    ]:
        holds, text = check(recording) if recording else (False, "nothing was recorded")
        start = f"{'ok' if holds else 'FAIL':6}{topic:14}"
        lines.append(textwrap.fill(text, 80, initial_indent=start, subsequent_indent=" " * 20))
        is_well &= holds
    return "\n".join(lines) + "\n", is_well


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main():
    (archive,) = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        text, is_well = survey(folder)
        text = f"What was seen on the {'GPU' if ON_GPU else 'simulator'}:\n{text}"
        (folder / "survey.txt").write_text(text)
        with tarfile.open(archive, "w:gz") as packed:
            packed.add(folder, "tracecp-gpu", filter=without_owner)
    print(f"{text}The lines and recordings, to attach to a bug report: {archive}")
    return 0 if is_well else 1


if __name__ == "__main__":
    sys.exit(main())
