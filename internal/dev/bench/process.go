package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A folder is a directory in which programs run, with the benchmark's own HOME.
type folder struct {
	*bench
	root string
}

func (p folder) command(argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.ctx, argv[0], argv[1:]...)
	cmd.Dir = p.root
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "GIT_CONFIG_NOSYSTEM=1"}
	return cmd
}

func (p folder) path(file string) string { return filepath.Join(p.root, filepath.FromSlash(file)) }

func (p folder) write(file, content string) {
	must(os.MkdirAll(filepath.Dir(p.path(file)), 0o777))
	must(os.WriteFile(p.path(file), []byte(content), 0o666))
}

func (p folder) output(argv ...string) string {
	return string(bytes.TrimSpace(mustValue(p.command(argv...).Output())))
}

// time runs a program that must succeed, and discards its output.
func (p folder) time(argv ...string) time.Duration { return timeCommand(p.command(argv...)) }

func timeCommand(cmd *exec.Cmd) time.Duration {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	started := time.Now()
	if err := cmd.Run(); err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", cmd, err, &stderr))
	}
	return time.Since(started)
}

// A trial does some work for the nth time, and says how long it took.
type trial func(n int) time.Duration

func (p folder) trial(argv ...string) trial {
	return func(int) time.Duration { return p.time(argv...) }
}

// medians returns each trial's median time. The trials alternate, so that noise affects them alike. The first round is
// a warm-up.
func medians(runs int, trials ...trial) (found []time.Duration) {
	times := make([][]time.Duration, len(trials))
	for n := range runs + 1 {
		for i, t := range trials {
			times[i] = append(times[i], t(n))
		}
	}
	for _, t := range times {
		found = append(found, quantile(t[1:], 0.5))
	}
	return found
}

func quantile(times []time.Duration, q float64) time.Duration {
	return slices.Sorted(slices.Values(times))[int(q*float64(len(times)-1)+0.5)]
}

func ms(d time.Duration) string {
	if d < 20*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
}

func verdict(goal string, met bool) string {
	if met {
		return goal
	}
	return goal + ": **missed**"
}

func printRatio(work string, ours time.Duration, peer string, theirs time.Duration, goal float64) {
	ratio := float64(ours) / float64(theirs)
	printRow(work, ms(ours), peer+", "+ms(theirs), fmt.Sprintf("%.2f ×", ratio),
		verdict(fmt.Sprintf("at most %g ×", goal), ratio <= goal))
}

// printSpeedup prints how many times faster mision is than a peer. A goal of zero means that there is none.
func printSpeedup(work string, ours time.Duration, peer string, theirs time.Duration, goal float64) {
	ratio, wanted := float64(theirs)/float64(ours), ""
	if goal > 0 {
		wanted = verdict(fmt.Sprintf("%g × faster", goal), ratio >= goal)
	}
	printRow(work, ms(ours), peer+", "+ms(theirs), fmt.Sprintf("%.1f × faster", ratio), wanted)
}
