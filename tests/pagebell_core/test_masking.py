import pytest

from pagebell_core.masking import mask_address, mask_urls


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("see https://me:p@ss@example.com/a@b now", "see https://me:***@example.com/a@b now"),
        ("https://token@example.com", "https://***@example.com"),
        ("amqp://a:1@x and smtp://b:2@y", "amqp://a:***@x and smtp://b:***@y"),
        (
            "https://example.com/?API_KEY=1&page=2&sig=3#top",
            "https://example.com/?API_KEY=***&page=2&sig=***#top",
        ),
        ("https://example.com:8443/@me?q=a@b", "https://example.com:8443/@me?q=a@b"),
    ],
)
def test_credentials_in_urls_are_masked_once(text, masked):
    assert mask_urls(text) == mask_urls(masked) == masked


@pytest.mark.parametrize(
    ("address", "masked"),
    [
        ("mailto:ops@example.com", "mailto:ops@example.com"),
        (
            "https://example.com/hooks/a-long-but-readable-name",
            "https://example.com/hooks/a-long-but-readable-name",
        ),
        ("https://example.com/services/T01/a1b2c3d4e5f6g7h8i9j0k1", "https://example.com/services/T01/***"),
        ("https://example.com/services/T01/aBcDeFgHiJkLmNoPqRsTuVwX", "https://example.com/services/T01/***"),
        ("https://example.com/bot123456:ABC-def1234ghIkl/send", "https://example.com/***/send"),
        ("chat://token/room", "chat://***"),
    ],
)
def test_an_address_is_shown_without_its_secret_part(address, masked):
    assert mask_address(address) == masked


@pytest.mark.parametrize("piece", ["a", "a:", "://", "://a:", "/aaaa", "?a", "&key", "/", "1"])
def test_long_text_does_not_stall_the_patterns(piece):
    """A quadratic pattern would need hours here, and so end in the suite's time-out."""
    text = "https://example.com/" + piece * (1_000_000 // len(piece))
    assert mask_address(text) == text
    assert mask_urls(text.replace("example.com/", "")) == text.replace("example.com/", "")


@pytest.mark.parametrize(
    "name", ["appid", "APPID", "app_id", "key", "apikey", "x-api-key", "weatherKey", "pass"]
)
def test_a_parameter_that_holds_a_credential_is_masked(name):
    assert mask_urls(f"https://example.com/?q=1&{name}=hush") == f"https://example.com/?q=1&{name}=***"


@pytest.mark.parametrize(
    "name", ["sortkey", "sortKey", "sort_key", "orderByKey", "monkey", "keyword", "bypass"]
)
def test_an_ordinary_parameter_is_left_alone(name):
    url = f"https://example.com/list?{name}=price"
    assert mask_urls(url) == mask_address(url) == url


@pytest.mark.parametrize(
    "shape",
    [
        "https://hooks.slack.com/services/T01/B01/{}",
        "https://hooks.slack.com/triggers/T01/123/{}",
        "https://discord.com/api/webhooks/123/{}?wait=true",
        "https://acme.webhook.office.com/webhookb2/a@b/IncomingWebhook/{}",
        "https://api.telegram.org/{}/getUpdates",
    ],
)
def test_a_chats_token_is_masked_in_any_text_however_plain_it_looks(shape):
    url, masked = shape.format("hush"), shape.format("***")
    assert mask_address(url) == mask_address(masked) == masked
    assert mask_urls(f"cannot reach {url} today") == f"cannot reach {masked} today"


@pytest.mark.parametrize(
    "token",
    [
        "bq7x2kd",
        "s3cr3tT0ken",
        "qzkxwvbnmlpojhgfdsat",
        "QZKXWVBNMLPOJHGFDSAT",
        "83749201837465920183",
        "xKqPwZrTmB",
        "eyJhbGciOiJIUzI1NiJ9.e30.c2ln",
        "dG9rZW4%2BdG9r%3D%3D",
        "0b9d3c52-7e1a-4f60-9a3b-5c8d2e7f1a04",
    ],
)
@pytest.mark.parametrize("shape", ["https://example.com/hook/{}/send", "https://example.com/api?code={}&a=1"])
def test_a_token_in_any_webhooks_address_is_masked(shape, token):
    assert mask_address(shape.format(token)) == shape.format("***")


@pytest.mark.parametrize(
    "path",
    ["api/v2/notifications", "oauth2/2030-01-01/12345", "pageChanged.php", "${PAGEBELL_SECRET_S3KEY1}"],
)
def test_a_readable_path_is_shown(path):
    assert mask_address(f"https://example.com/{path}") == f"https://example.com/{path}"
