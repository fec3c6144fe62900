// Uploads a table of 5 MB, asks two questions of it, and saves a plot. Nothing here is particular to Toolcell.
import { writeFile } from 'node:fs/promises'
import { type Execution, Sandbox } from '@e2b/code-interpreter'

function salesTable(rows: number): string {
  const regions = ['North', 'South', 'East', 'West', 'South']
  const lines = ['order,month,region,amount']
  for (let order = 1; order <= rows; order++) {
    lines.push(`${order},${(order % 12) + 1},${regions[order % regions.length]},${(order % 97) + 0.25}`)
  }
  return `${lines.join('\n')}\n`
}

async function ask(sandbox: Sandbox, code: string): Promise<Execution> {
  const execution = await sandbox.runCode(code)
  if (execution.error) throw new Error(`${execution.error.name}: ${execution.error.value}`)
  return execution
}

const sandbox = await Sandbox.create()
try {
  const table = salesTable(250_000)
  await sandbox.files.write('/home/user/sales.csv', table)
  console.log(`Uploaded ${(table.length / 1e6).toFixed(0)} MB`)

  const count = await ask(sandbox, "import pandas as pd\nsales = pd.read_csv('sales.csv')\nlen(sales)")
  console.log('How many orders are there?', count.text)

  const best = await ask(sandbox, "print(sales.groupby('region').amount.sum().idxmax())")
  console.log('Which region earns most?', best.logs.stdout.join('').trim())

  const plot = await ask(sandbox, "sales.groupby('month').amount.sum().plot.bar();")
  const png = plot.results.find((result) => result.png)?.png
  if (!png) throw new Error('The cell showed no figure')
  await writeFile('revenue.png', Buffer.from(png, 'base64'))
  console.log('Saved revenue.png')
} finally {
  await sandbox.kill()
}
