// Dist builds the archives of a release, and their checksums. Run it from the
// root of the repository, by `make dist`.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"
)

const allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64"

func main() {
	version := flag.String("version", "", "the release, such as v1.2.0; by default the commit's tag, or else devel-COMMIT")
	targets := flag.String("targets", allTargets, "the platforms to build for")
	out := flag.String("out", "dist", "the folder for the archives")
	flag.Parse()
	if err := run(*version, strings.Split(*targets, ","), *out); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(version string, targets []string, out string) error {
	version, err := chooseVersion(version)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, target := range targets {
		name, archive, err := build(version, target)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Println(filepath.Join(out, name))
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

// chooseVersion names an untagged or edited tree by something that is no module
// version, so that "lamina new" does not require a release that nobody can fetch.
func chooseVersion(asked string) (string, error) {
	if asked != "" {
		if semver.Canonical(asked) != asked {
			return "", fmt.Errorf("%q is not a version such as v1.2.0", asked)
		}
		return asked, nil
	}
	described, err := exec.Command("git", "describe", "--tags", "--long", "--always", "--dirty", "--match", "v[0-9]*").Output()
	if err != nil {
		return "", fmt.Errorf("git cannot name this commit, so give VERSION: %w", err)
	}
	commit := strings.TrimSpace(string(described))
	if tag, _, exact := strings.Cut(commit, "-0-g"); exact && !strings.HasSuffix(commit, "-dirty") {
		return chooseVersion(tag)
	}
	return "devel-" + commit, nil
}

// build returns the file name and the bytes of one platform's archive.
func build(version, target string) (string, []byte, error) {
	system, processor, ok := strings.Cut(target, "/")
	if !ok {
		return "", nil, fmt.Errorf("a target is one of %s", allTargets)
	}
	program, suffix, pack := "lamina", ".tar.gz", packTar
	if system == "windows" {
		program, suffix, pack = "lamina.exe", ".zip", packZip
	}
	scratch, err := os.MkdirTemp("", "lamina-dist-")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	compile := exec.Command("go", "build", "-trimpath", "-o", filepath.Join(scratch, program),
		"-ldflags", "-s -w -X github.com/lamina-mmo/lamina/internal/base/build.release="+version, "./cmd/lamina")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
	compile.Stderr = os.Stderr
	if err := compile.Run(); err != nil {
		return "", nil, err
	}
	binary, err := os.ReadFile(filepath.Join(scratch, program))
	if err != nil {
		return "", nil, err
	}
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return "", nil, err
	}
	others, err := notices(compile.Env)
	if err != nil {
		return "", nil, err
	}
	folder := fmt.Sprintf("lamina_%s_%s_%s", version, system, processor)
	archive, err := pack([]entry{
		{folder + "/" + program, 0o755, binary},
		{folder + "/LICENSE", 0o644, licence},
		{folder + "/NOTICES", 0o644, others},
	})
	return folder + suffix, archive, err
}
