package main

// shop is the code that questions and plans are about.
var shop = map[string]string{
	"README.md":   "# Shop\n\nA small web shop. Its maintainer is Marisol.\n",
	"settings.py": "PORT = 8431\nCURRENCY = \"CHF\"\n",
	"cart.py":     "def grand_total(prices):\n    return sum(prices)\n",
	"test.py":     "from cart import *\n\nassert grand_total([1, 2]) == 3\n",
}

// tasks are in an order that gives a short run one of each kind.
func tasks() []task {
	return []task{
		fix{"add", "Fix add in app.py: it subtracts, and it should add",
			"def add(a, b):\n    return a - b", "add(2, 3) == 5 and add(1, 1) == 2"},
		question{"port", "What is the value of PORT in settings.py?", "8431"},
		plan{"discount", "Add discount codes to the cart, and document them"},
		fix{"typo", `Fix the typo in app.py: replace "Helo" with "Hello"`,
			"def greet(name):\n    return \"Helo, \" + name", `greet("Ana") == "Hello, Ana"`},
		fix{"constant", "Change MAX_RETRIES in app.py from 3 to 5", "MAX_RETRIES = 3", "MAX_RETRIES == 5"},
		question{"maintainer", "Who does README.md name as the maintainer?", "Marisol"},
		fix{"boundary", "Fix is_adult in app.py: an age of 18 should count as adult",
			"def is_adult(age):\n    return age > 18", "is_adult(18) and is_adult(40) and not is_adult(17)"},
		plan{"login", "Add a login page with tests"},
		fix{"largest", "Fix largest in app.py: it calls min, and it should call max",
			"def largest(numbers):\n    return min(numbers)", "largest([1, 9, 4]) == 9 and largest([2, 3]) == 3"},
		fix{"return", "Fix double in app.py: it does not return its result",
			"def double(n):\n    n * 2", "double(4) == 8 and double(5) == 10"},
		question{"function", "Which function does cart.py define?", "grand_total"},
		fix{"index", "Fix first in app.py: it returns the second item",
			"def first(items):\n    return items[1]", "first([7, 8]) == 7 and first([3]) == 3"},
		plan{"database", "Store the orders in a database, and review the change"},
		fix{"flag", "Set DEBUG to False in app.py", "DEBUG = True\nPORT = 80", "DEBUG is False and PORT == 80"},
		fix{"name", "Fix the NameError in area in app.py",
			"def area(width, height):\n    return width * heigth", "area(2, 3) == 6 and area(4, 5) == 20"},
		question{"currency", "Which currency code does the shop's code use?", "CHF"},
		fix{"case", "Fix shout in app.py: it should return upper case",
			"def shout(text):\n    return text.lower()", `shout("Hi") == "HI" and shout("a") == "A"`},
		plan{"invoice", "Design and build an invoice in PDF for each order"},
		fix{"even", "Fix is_even in app.py: its result is inverted",
			"def is_even(n):\n    return n % 2 == 1", "is_even(4) and is_even(0) and not is_even(7)"},
		fix{"unnamed", "Fix the bug that makes test.py fail",
			"def total(numbers):\n    return sum(numbers) + 1", "total([1, 2]) == 3 and total([]) == 0"},
	}
}
