import json
import sys
from pathlib import Path

from tests.distributed.model.cases import CASES, DOUBTFUL, HANG

cases = {**CASES, **DOUBTFUL, "hang": HANG}
if len(sys.argv) == 3:
    cases[sys.argv[1]].write(Path(sys.argv[2]))
    print(json.dumps(cases[sys.argv[1]].truth, indent=1))
else:
    print("\n".join(cases))
