"""Java and Delta's JARs: finding them, and fetching them once."""

import asyncio
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import quoteattr

import platformdirs

from itemlake.errors import SetupError

DELTA_VERSION = "4.4.1"
_JAR_SHA256 = {
    "delta-spark_4.1_2.13": "ef0e152d6f43a22a4fed7b65a1b7508cee1e20a70f7d301fb53c6a9225e1b979",
    "delta-storage": "f585818d646cb3625b305270ec24f3e6f0b6ea63ed9bac1ae8f340f8faaeae8f",
}
_JAVA_VERSIONS = [str(version) for version in range(17, 22)]
NO_JAVA = "Spark needs Java 17 or 21, and none was found. Run `itemlake setup` to fetch one, or set JAVA_HOME."
NO_JARS = "Delta's JARs have not been fetched. Run `itemlake setup`."


def cache_folder() -> Path:
    return Path(os.environ.get("ITEMLAKE_CACHE") or platformdirs.user_cache_dir("itemlake")).resolve()


def java_home() -> Path | None:
    """The first Java that Spark supports: JAVA_HOME's, PATH's, or the one that set-up fetched."""
    homes = [os.environ.get("JAVA_HOME"), cache_folder() / "java/lib/jvm"]
    commands = [shutil.which("java", path=Path(home) / "bin") if home else None for home in homes]
    for command in filter(None, [commands[0], shutil.which("java"), commands[1]]):
        said = subprocess.run([command, "-XshowSettings:properties", "-version"], capture_output=True, text=True)
        properties = dict(re.findall(r"(java\.home|java\.specification\.version) = (.+)", said.stderr))
        if properties.get("java.specification.version") in _JAVA_VERSIONS:
            return Path(properties["java.home"])
    return None


def delta_jars() -> list[Path] | None:
    jars = [cache_folder() / "jars" / _jar_name(artifact) for artifact in _JAR_SHA256]
    return jars if all(map(_is_intact, jars, _JAR_SHA256.values())) else None


def fetch_missing(say: Callable[[str], None]) -> None:
    if java_home() is None:
        say(f"Fetching OpenJDK 21 from conda-forge into {cache_folder()} (560 MB)")
        _fetch_java()
    if delta_jars() is None:
        say(f"Fetching Delta's two JARs from Maven Central into {cache_folder()} (10 MB)")
        for artifact in _JAR_SHA256:
            _fetch_jar(artifact)


def _jar_name(artifact: str) -> str:
    return f"{artifact}-{DELTA_VERSION}.jar"


def _is_intact(jar: Path, sha256: str) -> bool:
    return jar.is_file() and hashlib.sha256(jar.read_bytes()).hexdigest() == sha256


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


def _fetch_jar(artifact: str) -> None:
    """Through the Ivy that ships with Spark, asking one repository for one file."""
    home, pyspark = java_home(), find_spec("pyspark")
    if home is None or pyspark is None or pyspark.origin is None:
        raise SetupError(NO_JAVA)
    ivy = next((Path(pyspark.origin).parent / "jars").glob("ivy-*.jar"))
    mirror = os.environ.get("ITEMLAKE_MAVEN_MIRROR")
    root = f"root={quoteattr(mirror)}" if mirror else ""
    target = cache_folder() / "jars" / _jar_name(artifact)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "settings.xml").write_text(
            '<ivysettings><settings defaultResolver="maven"/><resolvers>'
            f'<ibiblio name="maven" m2compatible="true" usepoms="false" {root}/></resolvers></ivysettings>'
        )
        command = [str(home / "bin/java"), "-jar", str(ivy), "-settings", "settings.xml", "-cache", scratch]
        command += ["-notransitive", "-dependency", "io.delta", artifact, DELTA_VERSION, "-retrieve", "[artifact].jar"]
        subprocess.run(command, cwd=scratch, capture_output=True)
        fetched = Path(scratch, f"{artifact}.jar")
        if not _is_intact(fetched, _JAR_SHA256[artifact]):
            raise SetupError(
                f"Could not fetch {target.name} with the expected checksum. Set ITEMLAKE_MAVEN_MIRROR to a Maven "
                f"repository that you can reach, or copy the file into {target.parent}."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(fetched, target)
