# Sourced from the repository's root. Provides Node 22.15 or later and the packages of typescript/.

has() { command -v "$1" >/dev/null 2>&1; }
as_root() { if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi; }

# Installs a package by its name in Debian, or else in Homebrew.
install_package() {
    if has apt-get; then
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1"
    elif has brew; then
        brew install "$2"
    else
        echo "Install $3, then run this again." >&2
        exit 2
    fi
}

has npm || install_package npm node "Node 20 or later"
PATH="$PWD/target/node/node_modules/.bin:$PATH"
# A distribution's Node can be too old to have zstd. npm has newer ones.
if ! node -e 'process.exit(+!require("zlib").zstdCompressSync)'; then
    npm install --prefix target/node node@22
    # The shell remembers where it found the old one.
    hash -r
fi
[ typescript/node_modules/.package-lock.json -nt typescript/package-lock.json ] || npm ci --prefix typescript
