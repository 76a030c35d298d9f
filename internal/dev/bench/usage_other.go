//go:build !linux

package main

import (
	"os"
	"time"
)

const linuxOnly = `the parts "daemon" and "growth" need Linux: leave them out with -parts`

func peakMB(*os.ProcessState) float64 { panic(linuxOnly) }

func usage(int) (time.Duration, float64) { panic(linuxOnly) }
