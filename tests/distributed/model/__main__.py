import json
import sys
from pathlib import Path

from tests.distributed.model.cases import CASES, DOUBTFUL, HANG, ONLY_LINK, random_case

cases = {**CASES, **DOUBTFUL, "only-link": ONLY_LINK, "hang": HANG}
if len(sys.argv) == 3:
    name = sys.argv[1]
    case = random_case(int(name)) if name.isdigit() else cases[name]
    case.write(Path(sys.argv[2]))
    print(json.dumps(case.truth, indent=1))
else:
    print("\n".join(cases))
