"""The OpenAPI document is complete in itself."""

import json
import re

from pagebell.web.api.reference import kinds, openapi


def test_every_reference_names_a_schema_of_the_document():
    references = set(re.findall(r'"\$ref": "([^"]+)"', json.dumps(openapi())))
    schemas = {f"#/components/schemas/{name}" for name in openapi()["components"]["schemas"]}
    assert "#/components/schemas/Task" in references
    assert references - schemas == set()


def test_the_reference_page_leaves_out_lenient_spellings():
    fields = openapi()["components"]["schemas"]["Task"]["properties"]
    assert kinds(fields["maxAttempts"]) == [("integer", None)]
    assert ("string", None) in kinds(fields["quietHours"])
    assert kinds(fields["tags"]) == [("string", None), ("list of string", None)]
    assert ("ObjectId", "ObjectId") in kinds(fields["userId"])
    assert ("list of Target", "Target") in kinds(fields["notify"])
