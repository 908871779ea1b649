#!/usr/bin/env bash
# Build a release: Munin, its hash-locked wheels, the models and the units, in one folder that
# runs on the system's Python from wherever it is put. Images, bundles and install.sh share it.
#
# Usage: image/build-release.sh PARENT [MACHINE PYTHON]
# Prints the folder it made in PARENT. The default is the image's platform: aarch64 3.13.
set -euo pipefail
umask 022
parent=$(realpath -m "${1:?Usage: image/build-release.sh PARENT [MACHINE PYTHON]}")
machine=${2:-aarch64}
series=${3:-3.13}
# shellcheck source=scripts/environment.sh
source "$(dirname "$0")/../scripts/environment.sh" --inexact --no-dev

version=$(python -c 'import munin_py; print(munin_py.__version__)')
built=$(date -u +%Y%m%dT%H%M%SZ)
release=$parent/$version-$built
libraries=$release/lib/python$series/site-packages
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir -p "$release"
cp -R image/release/. systemd "$release"
ln -s launch "$release/bin/munin-memory"
ln -s launch "$release/bin/munin-admin"
ln -s "/usr/bin/python$series" "$release/bin/python"
printf 'home = /usr/bin\ninclude-system-site-packages = false\n' >"$release/pyvenv.cfg"
printf '{"version": "%s", "built": "%s", "machine": "%s", "python": "%s"}\n' \
    "$version" "$built" "$machine" "$series" >"$release/release.json"

install_wheels() {
    uv pip install --quiet --target "$libraries" --link-mode copy --no-compile-bytecode --no-deps \
        --python-version "$series" --python-platform "$machine-manylinux_2_28" \
        --only-binary :all: "$@"
}
uv export --quiet --frozen --no-dev --no-emit-project --output-file "$scratch/locked.txt"
install_wheels --require-hashes --requirement "$scratch/locked.txt"
uv build --quiet --wheel --out-dir "$scratch"
install_wheels "$scratch"/*.whl
# These name paths on the build machine.
rm -r "${libraries:?}/bin" "$libraries/.lock" "$libraries"/munin_py-*.dist-info/direct_url.json

for profile in profiles/*.toml; do
    # A device with no internet can then change its languages.
    for languages in en en,de; do
        MUNIN_PROFILE=$(basename "$profile" .toml) MUNIN_LANGUAGES=$languages \
            munin-memory fetch-model --to "$release/models" >&2
    done
done
# A device that comes from 1.0 searches with this until it has read its entries again.
MUNIN_EMBEDDINGS_MODEL=Xenova/all-MiniLM-L6-v2 munin-memory fetch-model --to "$release/models" >&2

# Whoever installs the release compiles what is missing, which takes a Pi several minutes.
if compiler=$(uv python find --no-project "$series" 2>/dev/null); then
    "$compiler" -m compileall -q -j 0 -s "$release" "$libraries" >&2
fi

find "$release/models" \( -name .cache -o -name .lock \) -prune -exec rm -r {} +
chmod -R u=rwX,go=rX "$release"
echo "$release"
