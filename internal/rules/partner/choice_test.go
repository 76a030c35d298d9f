package partner

import (
	"strings"
	"testing"

	"control-mision/internal/rules/config"
)

func TestZonesStartExactlyAtTheirPercent(t *testing.T) {
	for _, c := range []struct {
		spending Spending
		want     Zone
	}{
		{Spending{Spent: 299}, Open}, {Spending{Spent: 300}, PreferCheap}, {Spending{Spent: 599}, PreferCheap},
		{Spending{Spent: 500, Reserved: 100}, LocalOnly},
		{Spending{Spent: 799}, LocalOnly}, {Spending{Spent: 800}, Stopped}, {Spending{LocalTokens: 5000}, Open},
		{Spending{Spent: 1, USD: 0.1 + 0.7}, Stopped}, {Spending{Spent: 600, USD: 0.29}, LocalOnly},
	} {
		c.spending.SetZone(config.Budget{Tokens: 1000, USD: 1})
		if c.spending.Zone != c.want {
			t.Errorf("%+v: want zone %d", c.spending, c.want)
		}
	}
	free := Spending{Spent: 1e9}
	free.SetZone(config.Budget{})
	if free.Zone != Open {
		t.Errorf("with no budget: %+v", free)
	}
}

func TestChoose(t *testing.T) {
	partners := []*Partner{
		{Name: "claude", Kind: Claude, Tier: Premium, Enabled: true},
		{Name: "gemini", Kind: Gemini, Tier: Cheap, Enabled: true, Expertise: []string{"análisis", "long text", "any"}},
		{Name: "human", Kind: Human, Tier: HumanTier, Enabled: true},
		{Name: "off", Kind: Codex, Tier: Premium},
		{Name: "ollama", Kind: Ollama, Tier: Local, Enabled: true},
		{Name: "painter", Kind: Command, Tier: Cheap, Enabled: true, Expertise: []string{"ui"}},
	}
	away := map[string]string{"claude": "offline", "gemini": "quota"}
	for name, c := range map[string]struct {
		need Need
		want string
	}{
		"zone 1 takes the best":           {Need{Zone: Open}, "claude"},
		"a keyword beats the tier":        {Need{Zone: Open, Text: "Un Analisis profundo"}, "gemini"},
		"so does a long text":             {Need{Zone: Open, Text: strings.Repeat("x ", longText)}, "gemini"},
		"and a type":                      {Need{Zone: Open, Work: "ui"}, "painter"},
		"the runtime beats expertise":     {Need{Zone: Open, Work: "ui", Preferred: "ollama"}, "ollama"},
		"zone 2 beats the runtime":        {Need{Zone: PreferCheap, Preferred: "claude"}, "gemini"},
		"zone 2 still allows a name":      {Need{Zone: PreferCheap, Named: "claude"}, "claude"},
		"zone 3 is local":                 {Need{Zone: LocalOnly, Work: "ui"}, "ollama"},
		"zone 3 refuses a name":           {Need{Zone: LocalOnly, Named: "gemini"}, CodeZone},
		"zone 4 is nobody":                {Need{Zone: Stopped}, CodeZone},
		"another paid one stands in":      {Need{Zone: Open, Down: map[string]string{"claude": "quota"}}, "gemini"},
		"a local one does not, unasked":   {Need{Zone: Open, Down: away}, CodeDown},
		"and does when asked":             {Need{Zone: Open, Down: away, FallbackLocal: true}, "ollama"},
		"also for a named one":            {Need{Zone: Open, Named: "claude", Down: away, FallbackLocal: true}, "ollama"},
		"a busy one is waited for":        {Need{Zone: PreferCheap, Busy: map[string]bool{"gemini": true}}, CodeBusy},
		"a disabled one is never started": {Need{Zone: Open, Named: "off"}, CodeDown},
	} {
		choice := Choose(partners, c.need)
		got := choice.Code
		if choice.Partner != nil {
			got = choice.Partner.Name
		}
		if got != c.want || choice.Reason == "" {
			t.Errorf("%s: got %s (%s)", name, got, choice.Reason)
		}
	}
}
