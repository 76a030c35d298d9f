package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// peakMB is the most memory that an ended process held.
func peakMB(state *os.ProcessState) float64 {
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		return float64(usage.Maxrss) / 1024
	}
	return 0
}

// usage is the processor time so far of a running process and its children, and the memory that it holds.
func usage(pid int) (cpu time.Duration, mb float64) {
	stat := string(mustValue(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))))
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	for _, ticks := range fields[11:15] {
		cpu += time.Duration(mustValue(strconv.Atoi(ticks))) * 10 * time.Millisecond
	}
	return cpu, float64(mustValue(strconv.Atoi(fields[21]))*os.Getpagesize()) / (1 << 20)
}
