package partner

import "control-mision/internal/base/document"

// Layout describes a partner's file for editors.
func Layout() document.Layout {
	return document.Layout{
		Keys: map[document.KeyPath]*document.Vocabulary{"": Keys, "price": PriceKeys},
		Values: map[document.KeyPath]*document.Vocabulary{
			"kind": Kinds, "tier": Tiers, "enabled": document.Booleans(), "sandbox": document.Booleans(),
		},
	}
}
