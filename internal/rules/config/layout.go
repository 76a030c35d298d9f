package config

import "control-mision/internal/base/document"

// Layout describes the file for editors.
func Layout() document.Layout {
	return document.Layout{
		Keys: map[document.KeyPath]*document.Vocabulary{
			"":                 Keys,
			"budget":           budgetKeys,
			"checks.*":         checkKeys,
			"concurrency":      concurrencyKeys,
			"gitea":            giteaKeys,
			"merge":            mergeKeys,
			"repos.*.merge":    mergeKeys,
			"people.*":         personKeys,
			"repos.*":          repoKeys,
			"repos.*.checks.*": checkKeys,
			"repos.*.setup":    setupKeys,
			"sandbox_paths":    sandboxPathKeys,
			"setup":            setupKeys,
			"temporal":         temporalKeys,
			"timeouts":         timeoutKeys,
		},
		Values: map[document.KeyPath]*document.Vocabulary{
			"approval":             Approvals,
			"budget.window":        windows,
			"date_order":           dateOrders,
			"executor":             executors,
			"fallback_local":       document.Booleans(),
			"language":             Languages,
			"merge.auto":           document.Booleans(),
			"merge.method":         MergeMethods,
			"repos.*.merge.auto":   document.Booleans(),
			"repos.*.merge.method": MergeMethods,
			"sandbox":              sandboxModes,
			"temporal.tls":         document.Booleans(),
		},
	}
}
