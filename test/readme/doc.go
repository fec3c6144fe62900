// Package readme runs the README's snippets on the development cluster, and checks the links of every page.
package readme
