from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from trainguard.tls.issuing import CA_OVERLAP, KEYS, is_trusted, parse_certificates, renew

HOSTS = ["trainguard.trainguard-system.svc"]
START = datetime(2030, 1, 1, tzinfo=UTC)


def test_over_twelve_years_the_leaf_is_always_fresh_and_the_one_before_it_still_trusted():
    data, authorities = renew({}, [], HOSTS, START), set()
    for day in range(0, 12 * 365, 3):
        now, previous = START + timedelta(days=day), data
        data = renew(previous, [previous["ca.crt"]], HOSTS, now)
        assert is_trusted(previous["tls.crt"], [data["ca.crt"]])
        assert is_trusted(data["tls.crt"], [data["ca.crt"]])
        assert parse_certificates(data["tls.crt"])[0].not_valid_after_utc > now + timedelta(days=29)
        assert len(parse_certificates(data["ca.crt"])) <= 2
        authorities.add(data["ca.key"])
    assert len(authorities) == 4


@settings(max_examples=100)
@given(st.sampled_from(KEYS), st.sampled_from(KEYS), st.integers(0, 700))
def test_any_damage_is_repaired_in_one_step(damaged, source, length):
    sound, foreign = renew({}, [], HOSTS, START), renew({}, [], HOSTS, START)
    data = renew(sound | {damaged: foreign[source][:length]}, [sound["ca.crt"]], HOSTS, START)
    assert is_trusted(data["tls.crt"], [data["ca.crt"]])
    assert is_trusted(sound["tls.crt"], [data["ca.crt"]])
    assert renew(data, [data["ca.crt"]], HOSTS, START) == data


def test_a_leaf_for_another_namespace_is_replaced():
    data = renew({}, [], ["trainguard.other.svc"], START)
    assert [key for key, value in renew(data, [], HOSTS, START).items() if value != data[key]] == ["tls.crt", "tls.key"]


def test_a_restored_backup_keeps_the_served_ca_for_the_overlap_and_then_is_itself_again():
    backup, now = renew({}, [], HOSTS, START) | {"note": b"kept"}, START + timedelta(days=9)
    live = renew({}, [], HOSTS, now - timedelta(days=1))
    data = renew(backup, [live["ca.crt"]], HOSTS, now, served=live["tls.crt"])
    assert (data["ca.crt"], data["tls.crt"]) == (live["ca.crt"] + backup["ca.crt"], backup["tls.crt"])

    def later(by):
        return renew(data, [data["ca.crt"]], HOSTS, now + by, served=backup["tls.crt"])

    assert later(CA_OVERLAP / 2) == data
    assert later(CA_OVERLAP * 2) == backup
