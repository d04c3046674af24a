"""Java and Delta's JARs: finding them, and fetching them once."""

import asyncio
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import quoteattr

import platformdirs

from itemlake.errors import SetupError

# By Maven coordinate, the SHA-256.
_DELTA_JARS = {
    "io.delta:delta-spark_4.1_2.13:4.4.1": "ef0e152d6f43a22a4fed7b65a1b7508cee1e20a70f7d301fb53c6a9225e1b979",
    "io.delta:delta-storage:4.4.1": "f585818d646cb3625b305270ec24f3e6f0b6ea63ed9bac1ae8f340f8faaeae8f",
}
_S3_JARS = {
    "org.apache.hadoop:hadoop-aws:3.4.2": "d2d24e6b715b5656b9d238bf13b6682a07e2004dd36aad74a73aeb854319f4d9",
    "software.amazon.awssdk:bundle:2.29.52": "62638f33045690c6bc5e496b54b0b2e89a9ad38cbedacdf6e017fea6bc85f55c",
    "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.2.1": (
        "11029552e37408e41e689b20150f4b372e0b4f232de321ccafd0fcf443cdfb5a"
    ),
}
_JAVA_VERSIONS = [str(version) for version in range(17, 22)]
NO_JAVA = "Spark needs Java 17 or 21, and none was found. Run `itemlake setup` to fetch one, or set JAVA_HOME."
NO_JARS = "Spark needs Delta's JARs, which have not been fetched. Run `itemlake setup`."
NO_S3_JARS = "The JARs for Delta on S3 have not been fetched. Run `itemlake setup --s3`."


def cache_folder() -> Path:
    return Path(os.environ.get("ITEMLAKE_CACHE") or platformdirs.user_cache_dir("itemlake")).resolve()


def java_home() -> Path | None:
    """The first Java that Spark supports: JAVA_HOME's, PATH's, or the one that set-up fetched."""
    homes = [os.environ.get("JAVA_HOME"), cache_folder() / "java/lib/jvm"]
    commands = [shutil.which("java", path=Path(home) / "bin") if home else None for home in homes]
    for command in filter(None, [commands[0], shutil.which("java"), commands[1]]):
        # With its own copy of the environment, it cannot trip over an import on another thread that changes ours.
        asking = [command, "-XshowSettings:properties", "-version"]
        said = subprocess.run(asking, capture_output=True, text=True, env=dict(os.environ))
        properties = dict(re.findall(r"(java\.home|java\.specification\.version) = (.+)", said.stderr))
        if properties.get("java.specification.version") in _JAVA_VERSIONS:
            return Path(properties["java.home"])
    return None


def jars(s3: bool = False) -> list[Path] | None:
    paths = [_jar_path(coordinate) for coordinate in _DELTA_JARS | (_S3_JARS if s3 else {})]
    return paths if all(path.is_file() for path in paths) else None


def fetch_missing(say: Callable[[str], None], s3: bool = False) -> None:
    if java_home() is None:
        say(f"Fetching OpenJDK 21 from conda-forge into {cache_folder()} (560 MB)")
        _fetch_java()
    for coordinate, sha256 in (_DELTA_JARS | (_S3_JARS if s3 else {})).items():
        if not _is_intact(_jar_path(coordinate), sha256):
            say(f"Fetching {coordinate} from Maven Central into {cache_folder()}")
            _fetch_jar(coordinate, sha256)


def _jar_path(coordinate: str) -> Path:
    return cache_folder() / "jars" / "{1}-{2}.jar".format(*coordinate.split(":"))


def _is_intact(jar: Path, sha256: str) -> bool:
    if not jar.is_file():
        return False
    with jar.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _fetch_java() -> None:
    import rattler

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"], ["openjdk 21.*"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, cache_folder() / "java", show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no base class
        raise SetupError(f"Could not fetch Java ({error}). Install Java 17 or 21 and set JAVA_HOME.") from None


def _trust(scratch: Path) -> list[str]:
    """Java ignores SSL_CERT_FILE, and a fetched Java has never heard of the site's own authority."""
    bundle = os.environ.get("SSL_CERT_FILE", "")
    if not os.path.isfile(bundle):
        return []
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

    # Some public roots are older than the rules that it warns of.
    with warnings.catch_warnings(action="ignore"):
        found = x509.load_pem_x509_certificates(Path(bundle).read_bytes())
    named = [pkcs12.PKCS12Certificate(root, str(number).encode()) for number, root in enumerate(found)]
    store = scratch / "trusted.p12"
    store.write_bytes(pkcs12.serialize_java_truststore(named, NoEncryption()))
    return [
        f"-Djavax.net.ssl.trustStore={store}",
        "-Djavax.net.ssl.trustStoreType=PKCS12",
        "-Djavax.net.ssl.trustStorePassword=",
    ]


def _fetch_jar(coordinate: str, sha256: str) -> None:
    """Through the Ivy that ships with Spark, asking one repository for one file."""
    home = java_home()
    pyspark = find_spec("pyspark")
    if home is None or pyspark is None or pyspark.origin is None:
        raise SetupError(NO_JAVA)
    ivy = next((Path(pyspark.origin).parent / "jars").glob("ivy-*.jar"))
    mirror = os.environ.get("ITEMLAKE_MAVEN_MIRROR")
    root = f"root={quoteattr(mirror)}" if mirror else ""
    target = _jar_path(coordinate)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "settings.xml").write_text(
            '<ivysettings><settings defaultResolver="maven"/><resolvers>'
            f'<ibiblio name="maven" m2compatible="true" usepoms="false" {root}/></resolvers></ivysettings>'
        )
        java = str(home / "bin/java")
        fetched = Path(scratch, coordinate.split(":")[1] + ".jar")
        arguments = ["-jar", str(ivy), "-settings", "settings.xml", "-cache", scratch, "-notransitive"]
        arguments += ["-dependency", *coordinate.split(":"), "-retrieve", "[artifact].jar"]
        subprocess.run([java, *arguments], cwd=scratch, capture_output=True)
        if not fetched.exists() and (trust := _trust(Path(scratch))):
            subprocess.run([java, *trust, *arguments], cwd=scratch, capture_output=True)
        if not _is_intact(fetched, sha256):
            raise SetupError(
                f"Could not fetch {target.name} with the expected checksum. Set ITEMLAKE_MAVEN_MIRROR to a Maven "
                f"repository that you can reach, or copy the file into {target.parent}."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(fetched, target)
