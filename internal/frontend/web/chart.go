package web

import "fmt"

// A chart is a bar chart with one scale. Each row also gives its values as text.
type chart struct {
	Title, About string
	Legend       []series
	// Stacked puts a row's bars end to end, and not one under another.
	Stacked bool
	Rows    []chartRow
}

type series struct{ Class, Label string }

type chartRow struct {
	Label, Figure, Count string
	Bars                 []bar

	values []float64
}

// A bar's place and length are percentages of the chart's width, and Y and Height of the row's height.
type bar struct {
	Class               string
	X, Width, Y, Height string
}

func (c *chart) add(label, figure, count string, values ...float64) {
	c.Rows = append(c.Rows, chartRow{Label: label, Figure: figure, Count: count, values: values})
}

func percent(part, whole float64) string { return fmt.Sprintf("%.2f%%", 100*part/whole) }

// scale sizes the bars so that the longest row fills the width.
func (c *chart) scale() chart {
	longest := 1.0 // so that a rate is drawn out of 100%
	for _, row := range c.Rows {
		sum := 0.0
		for _, value := range row.values {
			sum += value
			if !c.Stacked {
				sum = value
			}
			longest = max(longest, sum)
		}
	}
	for r, row := range c.Rows {
		x := 0.0
		n := float64(len(row.values))
		for i, value := range row.values {
			b := bar{c.Legend[i].Class, "0", percent(value, longest), percent(float64(i), n), percent(0.86, n)}
			if c.Stacked {
				b.X, b.Y, b.Height = percent(x, longest), "15%", "70%"
			}
			c.Rows[r].Bars = append(c.Rows[r].Bars, b)
			x += value
		}
	}
	return *c
}
