//go:build unix

package main

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

type timings []time.Duration

func (t *timings) measure(do func()) {
	started := time.Now()
	do()
	*t = append(*t, time.Since(started))
}

func (t timings) ms(quantile float64) float64 {
	slices.Sort(t)
	return t[int(quantile*float64(len(t)-1))].Seconds() * 1000
}

// BenchmarkDeliveryToPush times a signed delivery until the mission that it announces is decomposed and pushed back.
func BenchmarkDeliveryToPush(b *testing.B) {
	f := startForge(b)
	owner := f.person(b, "owner")
	hosted, s := owner.create("misiones"), newSpace(b)
	s.Git("remote", "add", "origin", hosted.address())
	s.expect(s.with(owner.token, "gitea", "setup"), 0, "Connected")
	d, other := s.serveWith(secrets(owner.token)), hosted.clone()
	var ours, gits timings
	for i := 0; b.Loop(); i++ {
		id := fmt.Sprint("m", i)
		other.Git("pull", "--quiet")
		other.Write(missionFile(id), "---\nnombre: M\nestado: en_progreso\n---\n")
		other.Commit("Add")
		gits.measure(func() { other.Git("push", "--quiet") })
		ours.measure(func() {
			d.deliver("X-Gitea-Signature", sign(webhookSecret, "{}"), "{}")
			d.await(id + `: decompose(?s:.*)pushed 1`)
		})
	}
	b.ReportMetric(ours.ms(0.5), "median-ms")
	b.ReportMetric(ours.ms(1), "worst-ms")
	b.ReportMetric(ours.ms(0.5)/gits.ms(0.5), "×git-push")
}
