from dataclasses import replace

import pytest

from medviewer.base.errors import InputError, UsageError
from medviewer.exchange.pacs.fetch import fetch_study
from medviewer.exchange.pacs.find import echo
from medviewer.exchange.pacs.listener import Listener
from medviewer.exchange.pacs.settings import Caller, Listening, PacsError, Server, Tls
from tests.exchange.pacs.peers import HERE, Orthanc, all_files, make_study, run, storescu, wait_for
from tests.exchange.pacs.scripted import arguments


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """An authority with certificates for this computer and for another, and a stranger's own."""
    folder = tmp_path_factory.mktemp("证书")

    def certificate(name, *more):
        pem, key = str(folder / f"{name}.pem"), str(folder / f"{name}.key")
        kind = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", 2
        files = "-out", pem, "-keyout", key
        done = run("openssl", "req", "-x509", *kind, *files, "-subj", f"/CN={name}", *more)
        assert done.returncode == 0, done.stderr
        return Tls(str(folder / "ca.pem"), pem, key)

    ca = certificate("ca")
    signed = "-CA", ca.certificate, "-CAkey", ca.key, "-addext", "basicConstraints=CA:FALSE"
    return {
        "here": certificate("here", *signed, "-addext", f"subjectAltName=IP:{HERE}"),
        "other": certificate("other", *signed, "-addext", "subjectAltName=DNS:other.invalid"),
        "stranger": certificate("stranger", "-addext", f"subjectAltName=IP:{HERE}"),
    }


def test_orthanc_over_tls(made, cli, tmp_path):
    tls, (uid, paths) = made["here"], make_study(tmp_path / "made", 2, size=512)
    settings = {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": tls.certificate,
        "DicomTlsPrivateKey": tls.key,
        "DicomTlsTrustedCertificates": tls.authority,
    }
    with Orthanc(tmp_path / "orthanc", **settings) as orthanc:
        files = "--ca", tls.authority, "--cert", tls.certificate, "--key", tls.key
        done = cli("pacs", "send", *arguments(orthanc.server), *paths, *files)
        assert done.status == 0, done.err
        for server in (orthanc.server, orthanc.mover):
            out = tmp_path / str(server.move_port)
            assert fetch_study(replace(server, tls=tls), uid, out).new == 2
        for lacking in (None, Tls(tls.authority), made["stranger"]):
            with pytest.raises(PacsError, match="TLS"):
                echo(replace(orthanc.server, tls=lacking))


@pytest.mark.parametrize(("name", "fault"), [("other", "mismatch"), ("stranger", "self.signed")])
def test_a_server_with_the_wrong_certificate_is_sent_nothing(made, cli, tmp_path, name, fault):
    (_, paths), out = make_study(tmp_path / "made", 1), tmp_path / "out"
    tls = replace(made[name], authority="")
    with Listener(Listening(0, (Caller("MEDVIEWER"),), out, tls=tls)) as listener:
        server = Server(HERE, listener.port, "X", tls=Tls(made["here"].authority))
        with pytest.raises(PacsError, match=f"not trusted.*{fault}"):
            echo(server)
        done = cli("pacs", "send", *arguments(server), *paths, "--tls")
        assert (done.status, "not trusted" in done.err, all_files(out)) == (1, True, [])
        if name == "stranger":
            echo(replace(server, tls=Tls(tls.certificate)))


def test_the_listener_checks_its_callers_certificates(made, tmp_path):
    (_, paths), out, refusals = make_study(tmp_path / "made", 1), tmp_path / "out", []

    def options(tls):
        return "+tls", tls.key, tls.certificate, "+cf", tls.authority

    listening = Listening(0, (Caller("US1"),), out, tls=made["here"])
    with Listener(listening, on_refusal=refusals.append) as listener:
        for refused in ((), options(made["stranger"])):
            assert storescu(listener.port, *paths, options=refused).returncode != 0
        wait_for(lambda: len(refusals) == 2)
        assert all_files(out) == []
        assert storescu(listener.port, *paths, options=options(made["other"])).returncode == 0
    assert len(all_files(out)) == 1


def test_files_that_are_no_certificates_are_named(made, tmp_path):
    here, listening = made["here"], Listening(0, (Caller("US1"),), tmp_path)
    for tls, words in (
        (replace(here, authority=here.key), "holds no certificate"),
        (replace(here, key=made["other"].key), "its own key"),
        (replace(here, key=str(tmp_path / "absent.key")), "absent.key: does not exist"),
        (Tls(), "needs a certificate"),
    ):
        with pytest.raises((InputError, UsageError), match=words):
            Listener(replace(listening, tls=tls)).start()
