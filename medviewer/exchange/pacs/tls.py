"""Encryption, always with the other side's certificate checked where there is one to check."""

import ssl
from pathlib import Path

from medviewer.base.errors import InputError, UsageError
from medviewer.base.text import tr
from medviewer.exchange.pacs.settings import Tls
from medviewer.formats.limits import MAX_TEXT_BYTES
from medviewer.formats.reading import open_input, read_input


def client_context(tls: Tls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not tls.authority:
        context.load_default_certs()
    return _loaded(context, tls)


def server_context(tls: Tls) -> ssl.SSLContext:
    """With an authority, each caller must show a certificate from it."""
    if not tls.certificate:
        raise UsageError(tr("To receive over TLS, this computer needs a certificate and its key."))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED if tls.authority else ssl.CERT_NONE
    return _loaded(context, tls)


def _loaded(context: ssl.SSLContext, tls: Tls) -> ssl.SSLContext:
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    # A server's own certificate may then stand as the authority.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if tls.authority:
        content = read_input(Path(tls.authority), MAX_TEXT_BYTES)
        is_pem = b"-----BEGIN" in content
        try:
            context.load_verify_locations(
                cadata=content.decode("ascii", "ignore") if is_pem else content
            )
        except ssl.SSLError as error:
            raise InputError(tls.authority, tr("holds no certificate")) from error
    if tls.certificate:
        key = tls.key or tls.certificate
        for path in (tls.certificate, key):
            open_input(Path(path)).close()
        try:
            # With no password given, OpenSSL would wait for one on the console.
            context.load_cert_chain(tls.certificate, key, password=lambda: b"")
        except ssl.SSLError as error:
            cause = tr("must be a PEM certificate, with its own key and no password")
            raise InputError(tls.certificate, cause) from error
    return context
