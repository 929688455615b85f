#!/bin/sh
# Gathers a root file system that holds some programs, their shared libraries and the CA bundle.
set -eu

if [ $# -lt 2 ]; then
    echo "usage: $0 FOLDER PROGRAM..." >&2
    exit 2
fi
root=$1
shift

# The image's user owns nothing, so everything must be readable by all.
umask 022
unset LD_LIBRARY_PATH

for program in "$@"; do
    install -D -m 755 "$program" "$root/usr/local/bin/$(basename "$program")"
    libraries=$(ldd "$program")
    case $libraries in *"not found"*)
        printf '%s lacks a library:\n%s\n' "$program" "$libraries" >&2
        exit 1
        ;;
    esac
    for library in $(echo "$libraries" | grep -o '/[^ ]*'); do
        install -D -m 755 "$library" "$root$library"
    done
done

bundle=/etc/ssl/certs/ca-certificates.crt
install -D -m 644 "${SSL_CERT_FILE:-$bundle}" "$root$bundle"
