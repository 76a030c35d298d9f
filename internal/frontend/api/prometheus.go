package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"control-mision/internal/core/live"
	"control-mision/internal/core/status"
)

// A collector gives Prometheus the workspace's figures, and the API's own.
type collector struct {
	live      *live.Live
	registry  *prometheus.Registry
	durations *prometheus.HistogramVec
}

func newCollector(live *live.Live) *collector {
	m := &collector{live: live, registry: prometheus.NewRegistry(),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "mision_api_request_duration_seconds", Help: "How long the API took to answer, streams aside.",
		}, []string{"method", "code"})}
	m.registry.MustRegister(m, m.durations, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *collector) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *collector) count(next http.Handler) http.Handler {
	timed := promhttp.InstrumentHandlerDuration(m.durations, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == Prefix+"/events" {
			next.ServeHTTP(w, r)
		} else {
			timed.ServeHTTP(w, r)
		}
	})
}

// Describe describes nothing, since which gauges there are depends on the workspace.
func (*collector) Describe(chan<- *prometheus.Desc) {}

// Collect reads the workspace.
func (m *collector) Collect(out chan<- prometheus.Metric) {
	// Labels come as a name and a value in turn.
	gauge := func(name, help string, value float64, labels ...string) {
		set := prometheus.Labels{}
		for i := 0; i < len(labels); i += 2 {
			set[labels[i]] = strings.ToValidUTF8(labels[i+1], "?")
		}
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("mision_"+name, help, nil, set), prometheus.GaugeValue, value)
	}
	s, err := m.live.Read(context.Background())
	gauge("workspace_readable", "1 unless the workspace cannot be read.", map[bool]float64{true: 1}[err == nil])
	if err != nil {
		return
	}
	for state, n := range s.Status.Counts {
		gauge("missions", "Missions by state.", float64(n), "state", string(state))
	}
	for _, w := range s.Status.Agents {
		for queue, list := range map[string][]string{"working": w.Working, "ready": w.Ready, "pending": w.Pending} {
			gauge("subtasks", "Subtasks of approved missions by assignee. Pending includes ready.", float64(len(list)),
				"assignee", w.Name, "queue", queue)
		}
	}
	gauge("budget_zone", "The budget's zone, from 1 to 4.", float64(s.Budget.Zone))
	gauge("budget_used_ratio", "How much of the fuller limit is used.", s.Budget.Percent/100)
	gauge("budget_spent_usd", "What paid runs have cost in the budget's window.", s.Budget.USD)
	for use, tokens := range map[string]int64{
		"spent": s.Budget.Spent, "reserved": s.Budget.Reserved, "local": s.Budget.LocalTokens,
	} {
		gauge("budget_tokens", "Tokens in the budget's window.", float64(tokens), "use", use)
	}
	for _, p := range s.Budget.Partners {
		gauge("runs", "Runs under way, by partner.", float64(p.Running), "partner", p.Name)
	}
	// The kinds that people alert on are there at zero too.
	kinds := map[string]int{"invalid": 0, "blocked": 0, "overdue": 0, status.AlertEscalated: 0}
	for _, alert := range s.Status.Alerts {
		kinds[alert.Kind]++
	}
	for kind, n := range kinds {
		gauge("alerts", "What needs a person, by kind.", float64(n), "kind", kind)
	}
}
