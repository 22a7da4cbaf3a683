"""With SGX_SDK set, imports are also sought among the SDK's files."""

import pytest

FILES = {
    "a.edl": 'enclave { from "sgx_tstdc.edl" import *; trusted { public void f(void); }; };',
    "sdk/include/sgx_tstdc.edl": "enclave { untrusted { void from_the_sdk(void); }; };",
}


@pytest.fixture(autouse=True)
def sdk(tmp_path, monkeypatch):
    monkeypatch.setenv("SGX_SDK", str(tmp_path / "sdk"))


@pytest.mark.parametrize("command", ["check", "describe", "lower", "migrate"])
def test_the_sdks_files_are_found(cli, command):
    assert cli(command, "a.edl", files=FILES).status == 0


def test_generate_looks_only_where_sgx_edger8r_would(cli):
    outcome = cli("generate", "a.edl", files=FILES)
    assert outcome.status == 1 and "cannot find `sgx_tstdc.edl`" in outcome.err


def test_a_projects_own_copy_comes_first(cli):
    files = FILES | {"sgx_tstdc.edl": "enclave { untrusted { void own(void); }; };"}
    assert "void own(void);" in cli("lower", "a.edl", files=files).out
    assert cli("check", "a.edl") == (0, "", "")


def test_without_an_sdk_the_simulators_files_are_found(cli, monkeypatch):
    monkeypatch.delenv("SGX_SDK")
    assert "sgx_thread_wait_untrusted_event_ocall" in cli("lower", "a.edl", files=FILES).out
