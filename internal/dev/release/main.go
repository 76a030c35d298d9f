// Command release builds every program under cmd for every system, and packages them. One commit always gives the same bytes.
package main

import (
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

const everySystem = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

// A target is a system to build for, in Go's names. Debian has the same names for these processors.
type target struct{ os, arch string }

type options struct {
	out, maintainer string
	targets         []target
}

func main() {
	var opts options
	flag.StringVar(&opts.out, "out", "dist", "the `FOLDER` for the packages")
	flag.StringVar(&opts.maintainer, "maintainer", "The Control de Misión authors",
		"the .deb's maintainer, as `NAME <EMAIL>`")
	systems := flag.String("targets", everySystem, "the `SYSTEMS` to build for")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	for name := range strings.SplitSeq(*systems, ",") {
		if !slices.Contains(strings.Split(everySystem, ","), name) {
			fmt.Fprintf(os.Stderr, "release: %q is not a target: choose among %s\n", name, everySystem)
			os.Exit(2)
		}
		system, arch, _ := strings.Cut(name, "/")
		opts.targets = append(opts.targets, target{system, arch})
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := release(ctx, opts)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(ctx context.Context, opts options) error {
	if _, err := os.Stat("cmd/mision"); err != nil {
		return fmt.Errorf("run it from the top of the checkout: %w", err)
	}
	scratch, err := os.MkdirTemp("", "mision-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// Nothing goes to the output folder until all is built: a new file in the checkout would change the version.
	var packages []file
	for _, t := range opts.targets {
		fmt.Fprintf(os.Stderr, "%s/%s\n", t.os, t.arch)
		b, err := build(ctx, t, filepath.Join(scratch, t.os+"-"+t.arch))
		if err != nil {
			return err
		}
		archive, err := b.archive()
		if err != nil {
			return err
		}
		packages = append(packages, archive)
		if t.os == "linux" {
			deb, err := b.deb(ctx, opts.maintainer, filepath.Join(scratch, "deb-"+t.arch))
			if err != nil {
				return err
			}
			packages = append(packages, deb)
		}
	}
	for _, f := range append(packages, checksums(packages)) {
		if err := f.write(opts.out); err != nil {
			return err
		}
		fmt.Println(filepath.Join(opts.out, f.name))
	}
	return nil
}

// checksums is the list that "sha256sum --check" reads.
func checksums(packages []file) file {
	var sums []byte
	for _, f := range packages {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(f.data), f.name)
	}
	return file{"SHA256SUMS", plain, sums}
}
