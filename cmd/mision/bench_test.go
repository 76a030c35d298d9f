//go:build unix

package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/e2e"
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
	gitea := startGitea(b)
	owner := gitea.addUser(b, "owner")
	repo, ws := owner.create("misiones"), e2e.NewWorkspace(b)
	ws.Git("remote", "add", "origin", repo.address())
	ws.Expect(tryWithToken(ws, owner.token, "gitea", "setup"), 0, "Connected")
	d, other := ws.ServeWith(giteaEnv(owner.token)), repo.clone()
	var ours, gits timings
	for i := 0; b.Loop(); i++ {
		id := fmt.Sprint("m", i)
		other.Git("pull", "--quiet")
		other.Write(e2e.MissionFile(id), "---\nnombre: M\nestado: en_progreso\n---\n")
		other.Commit("Add")
		gits.measure(func() { other.Git("push", "--quiet") })
		ours.measure(func() {
			deliverWebhook(d, "X-Gitea-Signature", sign(webhookSecret, "{}"), "{}")
			d.AwaitMatch(id + `: decompose(?s:.*)pushed 1`)
		})
	}
	b.ReportMetric(ours.ms(0.5), "median-ms")
	b.ReportMetric(ours.ms(1), "worst-ms")
	b.ReportMetric(ours.ms(0.5)/gits.ms(0.5), "×git-push")
}
