#!/usr/bin/env bash
# The steps of action.yml: `download` the release binary, else `build` one, then `review`.
set -euo pipefail

home="$RUNNER_TEMP/bothways"
suffix=""
if [ "$RUNNER_OS" = Windows ]; then suffix=.exe; fi
binary="$home/bin/bothways$suffix"

sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Sets the output `key`, for the cache, if there is no release to use.
download() {
    local version target url sum
    version=$(sed -n 's/^version = "\([^"]*\)".*/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml" | head -n 1)
    case "$RUNNER_OS-$RUNNER_ARCH" in
        Linux-X64) target=x86_64-unknown-linux-gnu ;;
        Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
        macOS-X64) target=x86_64-apple-darwin ;;
        macOS-ARM64) target=aarch64-apple-darwin ;;
        Windows-X64) target=x86_64-pc-windows-msvc ;;
        *) target="$RUNNER_OS-$RUNNER_ARCH" ;;
    esac
    url="$RELEASES/download/v$version/bothways-$target$suffix"
    mkdir -p "$home/bin"
    fetch() { curl --fail --silent --location --retry 2 --connect-timeout 20 --max-time 300 "$@"; }
    if sum=$(fetch "$url.sha256") && fetch --output "$binary.part" "$url"; then
        if [ "$(sha256 <"$binary.part")" != "${sum%% *}" ]; then
            rm "$binary.part"
            echo "::error::The bothways $version binary for $target does not match its checksum."
            exit 2
        fi
        chmod +x "$binary.part"
        mv "$binary.part" "$binary"
    else
        echo "There is no bothways $version binary for $target, so it is built from source."
        sum=$(cd "$GITHUB_ACTION_PATH" && find Cargo.toml Cargo.lock src hooks model -type f | LC_ALL=C sort | xargs cat | sha256)
        echo "key=bothways-$target-$sum" >>"$GITHUB_OUTPUT"
    fi
}

build() {
    # Cargo and rustup read settings from the folder that they run in, which must not be the pull request's.
    cd "$RUNNER_TEMP"
    cargo install --quiet --locked --force --path "$GITHUB_ACTION_PATH" --root "$home" --target-dir "$RUNNER_TEMP/bothways-build"
}

review() {
    exec "$binary" review \
        ${INPUT_FAIL_ON:+"--fail-on=$INPUT_FAIL_ON"} \
        ${INPUT_CONFIG:+"--config=$INPUT_CONFIG"} \
        ${INPUT_MAX_COMMENTS:+"--max-comments=$INPUT_MAX_COMMENTS"} \
        ${INPUT_SARIF:+"--sarif=$INPUT_SARIF"} \
        ${INPUT_REPAIR:+"--repair=$INPUT_REPAIR"} \
        ${INPUT_SAVE:+"--save=$INPUT_SAVE"} \
        ${INPUT_POST:+"--post=$INPUT_POST"}
}

case "$1" in
    download) download ;;
    build) build ;;
    review) review ;;
esac
