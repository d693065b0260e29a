# Sourced after tools.sh. Puts Python 3.11 or later on the PATH, with python/requirements.txt.

venv="$PWD/target/venv"
if ! [ "$venv/ready" -nt python/requirements.txt ]; then
    python3 -c 'import ensurepip' 2>/dev/null || install_package python3-venv python "Python 3.11 or later"
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Install Python 3.11 or later.")'
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r python/requirements.txt
    touch "$venv/ready"
fi
PATH="$venv/bin:$PATH"
export VIRTUAL_ENV="$venv"
