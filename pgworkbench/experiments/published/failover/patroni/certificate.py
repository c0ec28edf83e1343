"""The throwaway certificate by which the members of one cluster, and we, know each other."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from pgworkbench.sandboxes.cluster import LOOPBACK


def new_certificate() -> tuple[str, str]:
    """A certificate for loopback and its key, as PEM.

    It signs itself, and serves both ends of every connection: to trust it is to trust those who
    can read its key.
    """
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "pgworkbench cluster")])
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))])
    uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))  # The clock may be set back.
        .not_valid_after(now + timedelta(days=365))
        .add_extension(address, critical=False)
        .add_extension(uses, critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem).decode(), secret.decode()
