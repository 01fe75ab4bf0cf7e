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
