package mission_test

import (
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

func TestDaylightSavingNeitherSkipsNorRepeatsAPeriod(t *testing.T) {
	for _, c := range []struct{ zone, schedule, from, want string }{
		{"Europe/Madrid", "30 2 * * *", "2026-03-28T12:00:00Z", "29 03:00+02, 30 02:30+02"},
		{"Europe/Madrid", "*/30 * * * *", "2026-03-29T00:00:00Z", "29 01:30+01, 29 03:00+02, 29 03:30+02"},
		{"Europe/Madrid", "30 2 * * *", "2026-10-24T12:00:00Z", "25 02:30+02, 26 02:30+01"},
		{"Europe/Madrid", "30 2 * * *", "2026-10-25T01:10:00Z", "26 02:30+01"},
		{"Europe/Madrid", "@hourly", "2026-10-24T23:30:00Z", "25 02:00+02, 25 03:00+01"},
		{"America/New_York", "30 2 * * *", "2026-03-07T12:00:00Z", "08 03:00-04, 09 02:30-04"},
		{"America/New_York", "30 1 * * *", "2026-10-31T12:00:00Z", "01 01:30-04, 02 01:30-05"},
		{"America/Santiago", "@daily", "2026-09-05T12:00:00Z", "06 01:00-03, 07 00:00-03"},
		{"Australia/Lord_Howe", "15 2 * * *", "2026-10-03T00:00:00Z", "04 02:30+11, 05 02:15+11"},
	} {
		zone, err := time.LoadLocation(c.zone)
		testbed.Must(t, err)
		at, err := time.Parse(time.RFC3339, c.from)
		testbed.Must(t, err)
		rules, template := testRules(), &mission.Mission{Repeat: c.schedule, Status: mission.Status{State: mission.Pending}}
		rules.Config.Calendar.Zone = zone
		var got []string
		for range strings.SplitSeq(c.want, ", ") {
			at = rules.NextPeriod(template, at)
			got = append(got, at.Format("02 15:04-07"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
