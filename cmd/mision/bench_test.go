//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/testbed"
)

const benchMissions = 1000

// crowded makes a workspace of approved missions with six subtasks each and a 600-byte body.
func crowded(b *testing.B) space {
	s := newSpace(b)
	for i := range benchMissions {
		s.Write(missionFile(fmt.Sprintf("m%04d", i)), fmt.Sprintf("---\nnombre: Mission %d\nestado: en_progreso\n---\n%s\n", i, strings.Repeat("Some words. ", 50)))
	}
	s.Run("mision", "reconcile")
	s.Git("gc", "--quiet")
	s.Git("status")
	s.Run("mision", "list")
	return s
}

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

// BenchmarkList times the whole process, beside "git status" on the same repository.
func BenchmarkList(b *testing.B) {
	s := crowded(b)
	var ours, gits timings
	for b.Loop() {
		ours.measure(func() { s.Run("mision", "list") })
		gits.measure(func() { s.Git("status", "--porcelain") })
	}
	b.ReportMetric(ours.ms(0.5), "median-ms")
	b.ReportMetric(ours.ms(0.5)/gits.ms(0.5), "×git-status")
}

// BenchmarkSaveToCommit times a typed change of state until the branch has moved, beside "git commit" of one file.
func BenchmarkSaveToCommit(b *testing.B) {
	s := crowded(b)
	d := s.serve()
	var ours, gits timings
	for i := 0; b.Loop(); i++ {
		id := fmt.Sprintf("m%04d", i%benchMissions)
		ours.measure(func() {
			s.Edit(missionFile(id), "    estado: pendiente", "    estado: bloqueada")
			testbed.Eventually(b, "the commit", func() bool { return strings.Contains(d.log(), id+": en_progreso → bloqueada") })
		})
	}
	d.stop()
	for i := range ours {
		s.Edit(missionFile(fmt.Sprintf("m%04d", i%benchMissions)), "nombre: ", "nombre: x")
		gits.measure(func() {
			s.Git("commit", "--quiet", "-m", "x", "--", missionFile(fmt.Sprintf("m%04d", i%benchMissions)))
		})
	}
	b.ReportMetric(ours.ms(0.5), "median-ms")
	b.ReportMetric(ours.ms(1), "worst-ms")
	b.ReportMetric(ours.ms(0.5)/gits.ms(0.5), "×git-commit")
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
