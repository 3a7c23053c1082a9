"""An OIDC issuer and certificates, for tests of who is calling."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import jwt
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, rsa


class Issuer(HTTPServer):
    def __init__(self):
        issuer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                key = jwt.algorithms.RSAAlgorithm.to_jwk(issuer.key.public_key(), as_dict=True) | {"kid": "one"}
                self.send_response(200)
                self.end_headers()
                self.wfile.write(
                    json.dumps({"keys": [key]} if self.path == "/keys" else {"jwks_uri": f"{issuer.url}/keys"}).encode()
                )

        super().__init__(("127.0.0.1", 0), Handler)
        self.key, self.url = rsa.generate_private_key(65537, 2048), f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


def certificate(folder, name, authority=None):
    key, subject = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]),
    )
    signer, issuer = authority or (key, subject)
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
    )
    builder = builder.add_extension(x509.BasicConstraints(not authority, None), True)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    (folder / f"{name}.pem").write_bytes(builder.sign(signer, hashes.SHA256()).public_bytes(pem.Encoding.PEM))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    )
    return key, subject
