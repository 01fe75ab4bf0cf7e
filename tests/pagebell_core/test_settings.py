import pytest

from pagebell_core.errors import InvalidInputError
from pagebell_core.settings import load_settings

SAMPLE = '# Mail\nPAGEBELL_MAIL_FROM="Glöckchen <bell@example.com>"\nexport PAGEBELL_LEASE = 5s # short\n'


@pytest.fixture
def env_file(tmp_path):
    return tmp_path / ".env"


def test_the_defaults_are_the_documented_ones(env_file):
    settings = load_settings({}, env_file)
    assert (settings.store, settings.broker, settings.smtp, settings.notify) == (None, None, None, ())
    assert (settings.scan_interval, settings.retry_delay, settings.lease) == (60_000, 30_000, 30_000)
    assert (settings.prefix, settings.timezone, settings.max_attempts) == ("pagebell", "UTC", 50)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_file_is_read_as_any_editor_saves_it(env_file, encoding, line_end):
    env_file.write_bytes(SAMPLE.replace("\n", line_end).encode(encoding))
    settings = load_settings({}, env_file)
    assert (settings.mail_from, settings.lease) == ("Glöckchen <bell@example.com>", 5000)


def test_a_code_page_that_may_be_misread_is_refused(env_file):
    env_file.write_bytes(SAMPLE.replace("Glöckchen", "Звонок").encode("cp1251"))
    with pytest.raises(InvalidInputError, match="line 2: this is not UTF-8 text"):
        load_settings({}, env_file)


def test_the_environment_wins_and_empty_means_the_default(env_file):
    env_file.write_text("pagebell_lease=5s\nPAGEBELL_PREFIX=file\nPAGEBELL_DELAY=TTL\n")
    settings = load_settings({"PAGEBELL_LEASE": "7s", "PAGEBELL_PREFIX": " "}, env_file)
    assert (settings.lease, settings.prefix, settings.delay) == (7000, "pagebell", "ttl")


def test_only_a_broken_line_of_ours_is_an_error(env_file):
    env_file.write_text("other program's line\n\n\nPAGEBELL_LEASE: 5s\n")
    with pytest.raises(InvalidInputError, match="line 4: write it as NAME=value"):
        load_settings({}, env_file)


def test_a_dollar_in_a_password_stays(env_file):
    env_file.write_text("PAGEBELL_SMTP=smtp://me:${HOME}$x@mail.example.com\n")
    assert load_settings({}, env_file).smtp == "smtp://me:${HOME}$x@mail.example.com"


@pytest.mark.parametrize("separator", [",", ", ", " ", " , ", "\n"])
def test_default_targets_are_a_list(env_file, separator):
    urls = ["mailto:a@example.com,b@example.com", "https://example.com/hook?ids=1,2"]
    settings = load_settings({"PAGEBELL_NOTIFY": separator.join(urls)}, env_file)
    assert [target.url for target in settings.notify] == urls


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("SCAN_INTERVAL", "1h", "from 1s to 15m"),
        ("LEASE", "30", "like 30s"),
        ("MAX_ATTEMPTS", "0", "greater than or equal to 1"),
        ("MAX_ATTEMPTS", "many", "an integer"),
        ("DELAY", "later", "'plugin' or 'ttl'"),
        ("TIMEZONE", "Berlin", "like Europe/Berlin"),
        ("PREFIX", "my queue", "use letters"),
        ("MAIL_FROM", "Pagebell", "like Pagebell <"),
        ("NOTIFY", "ops", "like mailto:"),
        ("WEBHOOK_SECRET", "hunter2!", "base64"),
        ("STORE", "postgres://me:hunter2@db/x", "like mongodb://"),
        ("BROKER", "me:hunter2@broker:5672", "like amqp://"),
        ("SMTP", "smtp://me:hunter2@mail:port", "like smtp://"),
        ("SMTP", "smtp://me:hunter2/x@mail:587", "percent-encode"),
        ("SMTP", "smtp://me:12#hunter2@mail:587", "percent-encode"),
        ("SMTP", "smtp://me:hunter2@", "like smtp://"),
    ],
)
def test_a_bad_setting_is_named_with_its_fix_and_without_its_password(env_file, name, value, advice):
    with pytest.raises(InvalidInputError, match=f"^PAGEBELL_{name}: .*{advice}") as caught:
        load_settings({f"PAGEBELL_{name}": value}, env_file)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("store", "mongodb://me:hunter2@a:27017,b:27017/watch?replicaSet=rs"),
        ("broker", "amqps://me:hunter2@[::1]:5671/%2F"),
        ("smtp", "smtp://me@example.com:hunter2,@mail.example.com:587"),
    ],
)
def test_service_urls_are_kept_but_not_shown(env_file, name, url):
    settings = load_settings({f"PAGEBELL_{name.upper()}": url}, env_file)
    assert getattr(settings, name) == url
    assert "hunter2" not in repr(settings)


def test_a_misspelt_name_is_pointed_out_and_other_names_are_left_alone(env_file, caplog):
    names = ("SMPT", "SECRET_WEBHOOK", "TEST_BROKER", "PORT", "SERVICE_HOST", "PAGER_KEY")
    load_settings({f"PAGEBELL_{name}": "x" for name in names}, env_file)
    assert caplog.messages == ["PAGEBELL_SMPT is no setting; did you mean PAGEBELL_SMTP?"]
