import pytest
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity

from trainguard.kube.environment import HostList, Hosts
from trainguard.kube.quantities import amount


@given(st.from_regex(r"[0-9]{1,6}(\.[0-9]{1,3})?(m|k|M|G|E|Ki|Mi|Gi|e[0-9]|)", fullmatch=True))
def test_quantities_agree_with_the_client_library(text):
    assert amount(text) == parse_quantity(text)


@pytest.mark.parametrize("text", ["", "1K", "1GB", "1 Gi", "1e3Mi", "Gi", "1.2.3", "NaN"])
def test_what_is_no_quantity(text):
    assert amount(text) is None


@given(st.text(max_size=5), st.integers(-1, 1200), st.text(max_size=5))
def test_a_host_lists_size_is_its_length(before, count, after):
    hosts = HostList(["[", Hosts(before, count, after), "]"])
    assert hosts.size == len(str(hosts))
