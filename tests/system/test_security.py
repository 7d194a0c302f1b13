"""The token and TLS on gRPC, and a password and TLS on Redis."""

import subprocess

import pytest

from sylbus import Client
from sylbus.errors import DeniedError, UnavailableError
from tests.stack import Stack, free_ports


def test_token_and_tls_from_client_to_redis(tmp_path):
    cert, key, (port,) = tmp_path / "cert.pem", tmp_path / "key.pem", free_ports(1)
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost -addext"
    names = "subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), names, "-keyout", key, "-out", cert], check=True)
    redis = f"--bind 127.0.0.1 --tls-port {port} --tls-auth-clients no".split()
    redis += ["--tls-cert-file", str(cert), "--tls-key-file", str(key)]
    redis += ["--user", "sylbus", "on", ">secret", "~*", "&*", "+@all"]
    options = {"token": "sesame", "tls_cert": cert, "tls_key": key, "tls_ca": cert}
    with Stack(tmp_path, redis_options=redis, **options) as stack:
        url = f"rediss://sylbus:secret@127.0.0.1:{port}?ssl_ca_certs={cert}"
        refused = stack.run("serve", "aggregator", "--redis", url.replace("secret", "wrong"))
        assert refused.returncode == 1 and "refused the password" in refused.stderr
        stack.start("aggregator", SYLBUS_REDIS=url)

        def status(**changes):
            return Client(stack.settings.model_copy(update=changes)).status()

        assert [member.service for member in status().members] == ["aggregator"]
        with pytest.raises(DeniedError, match="token"):
            status(token=None)
        with pytest.raises(UnavailableError):
            status(tls_cert=None, tls_ca=None)
