package runner

import (
	"testing"
	"time"
)

func TestStatedResets(t *testing.T) {
	now := time.Date(2026, 12, 30, 16, 0, 0, 0, time.UTC)
	for said, want := range map[string]string{
		"Your quota will reset after 4h12m3s.":                 "2026-12-30 20:12:03",
		"Please retry in 34.5s":                                "2026-12-30 16:00:34",
		"You've hit your usage limit. Try again at 9:05 PM.":   "2026-12-30 21:06:00",
		"try again at Jan 2nd, 2027 3:05 PM":                   "2027-01-02 15:06:00",
		"You've hit your limit · resets 3pm (UTC)":             "2026-12-31 15:01:00",
		"You've hit your limit · resets Jan 2, 3pm (UTC)":      "2027-01-02 15:01:00",
		"You've hit your limit · resets 3pm (Nowhere/Unknown)": "0001-01-01 00:00:00",
		"Rate limit reached":                                   "0001-01-01 00:00:00",
	} {
		if got := statedReset(said, now).UTC().Format(time.DateTime); got != want {
			t.Errorf("%s: got %s, want %s", said, got, want)
		}
	}
}

func TestTheCauseOfCodexsErrors(t *testing.T) {
	for said, want := range map[string]Cause{
		"Your workspace is out of credits.":                        Quota,
		"You hit your spend cap set by the owner":                  Quota,
		"Your access token could not be refreshed.":                Auth,
		"To use Codex with your ChatGPT plan, upgrade to Plus":     Auth,
		"Selected model is at capacity. Please try another model.": Offline,
	} {
		if got := causeOf(0, said); got != want {
			t.Errorf("%s: got %s, want %s", said, got, want)
		}
	}
}
