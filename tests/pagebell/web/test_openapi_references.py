"""The OpenAPI document is complete in itself."""

import json
import re

from pagebell.web.api.reference import openapi


def test_every_reference_names_a_schema_of_the_document():
    references = set(re.findall(r'"\$ref": "([^"]+)"', json.dumps(openapi())))
    schemas = {f"#/components/schemas/{name}" for name in openapi()["components"]["schemas"]}
    assert "#/components/schemas/Task" in references
    assert references - schemas == set()
