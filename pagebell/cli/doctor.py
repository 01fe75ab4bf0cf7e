"""The command `doctor`, which tries each service that Pagebell needs."""

from msgspec.structs import asdict

from pagebell.cli.flags import Json
from pagebell.cli.output import print_json
from pagebell.cli.runtime import SOME_FAILED, with_settings
from pagebell.cli.tables import coloured, print_fields
from pagebell.operations.system.doctor import examine


def doctor(json: Json = False) -> int:
    diagnoses = with_settings(examine)
    if json:
        print_json([asdict(each) for each in diagnoses])
    else:
        print_fields((each.part, coloured(each.result, each.detail)) for each in diagnoses)
    return SOME_FAILED if any(each.result == "failed" for each in diagnoses) else 0
