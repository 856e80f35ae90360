#!/usr/bin/env bash
# Installs the last commit in each way that docs/reference/installing.md describes, and uses it in an empty folder.
# The arguments choose among the routes: archive, checkout, go-install, and new, which needs go-install before it.
# The tag, the git settings and all that is installed stay in a temporary folder. KEEP names one
# to use in its place, which is left for a look, or for a later run with further routes.
set -euo pipefail

if ((EUID == 0)); then
	echo "run this as an ordinary user: it checks that nothing needs root" >&2
	exit 1
fi
(($#)) || set -- archive checkout go-install new

module=github.com/lamina-mmo/lamina
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
version=v0.0.0-check
work=$(realpath "${KEEP:-$(mktemp -d)}")
dev=

finish() {
	[[ -z $dev ]] || { kill "$dev" && wait "$dev"; } || true
	[[ -z ${KEEP:-} ]] || return 0
	chmod -R u+w "$work" # Go makes its module cache read-only
	rm -rf "$work"
}
trap finish EXIT

if [[ ! -d $work/origin ]]; then
	git clone -q "$repository" "$work/origin"
	git -C "$work/origin" tag "$version"
fi

# A module cache of its own keeps the made-up version out of the user's, which still serves what it holds.
GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
export GOPROXY GOMODCACHE=$work/modules GOPRIVATE=$module GOBIN=$work/bin
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$work/origin.insteadOf GIT_CONFIG_VALUE_0=https://$module

# play BINARY runs a cluster in an empty folder, loads it, and stops it.
play() {
	cd "$(mktemp -d -p "$work")"
	"$1" dev --port 0 >"$work/dev.log" 2>&1 &
	dev=$!
	local deadline=$((SECONDS + 120))
	until [[ -s .lamina/cluster.json ]]; do
		if ! kill -0 "$dev" || ((SECONDS > deadline)); then
			cat "$work/dev.log" >&2
			exit 1
		fi
		sleep 0.2
	done
	"$1" loadtest --robots 100 --duration 3s --addr "$(grep -o '"addr": *"[^"]*' .lamina/cluster.json | cut -d\" -f4 | paste -sd,)"
	kill "$dev"
	wait "$dev"
	dev=
}

for route; do
	case $route in
	archive)
		name=lamina_${version}_$(go env GOOS)_$(go env GOARCH)
		make -C "$work/origin" dist ARGS="--targets $(go env GOOS)/$(go env GOARCH) --out $work/dist"
		cd "$work/dist"
		sha256sum --check SHA256SUMS
		tar -xzf "$name.tar.gz"
		"$name/lamina" version | grep -F "lamina $version "
		play "$PWD/$name/lamina"
		;;
	checkout)
		cd "$work/origin"
		GOBIN=$work/checkout go install ./cmd/lamina
		"$work/checkout/lamina" new ../mygame --module example.com/mygame --lamina .
		play "$work/checkout/lamina"
		;;
	go-install)
		cd "$work"
		go install "$module/cmd/lamina@$version"
		"$GOBIN/lamina" version | grep -F "lamina $version "
		play "$GOBIN/lamina"
		;;
	new)
		cd "$(mktemp -d -p "$work")"
		"$GOBIN/lamina" new mygame --module example.com/mygame
		grep -F "$module $version" mygame/go.mod
		make -C mygame test
		;;
	*)
		echo "there is no route $route: choose among archive, checkout, go-install and new" >&2
		exit 1
		;;
	esac
	echo "ok: $route"
done
