"""A site is a URL's host name."""

from urllib.parse import urlsplit

from hypothesis import given
from hypothesis import strategies as st

from pagebell_core.records.site import site_of


@given(
    st.sampled_from(["http://", "HTTPS://"]),
    st.sampled_from(["", "ann@", "ann:a@b:c@"]),
    st.sampled_from(["Example.COM", "example.com.", "127.0.0.1", "[2001:DB8::1]", "bücher.example"]),
    st.sampled_from(["", ":", ":8443"]),
    st.sampled_from(["", "/", "/a@b:1//c", "?to=a@b", "#a@b"]),
)
def test_it_is_the_host_that_a_url_parser_finds(scheme, user, host, port, rest):
    url = scheme + user + host + port + rest
    assert site_of(url) == urlsplit(url).hostname.rstrip(".")
