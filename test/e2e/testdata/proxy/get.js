// Asks the proxy for each URL as axios 1.7.9 does: the whole URL in the request line, and no CONNECT.
const http = require("node:http");
const { text } = require("node:stream/consumers");

async function main() {
  const proxy = new URL(process.env.HTTPS_PROXY);
  for (const url of process.argv.slice(2)) {
    const options = {
      host: proxy.hostname,
      port: proxy.port,
      path: url,
      headers: { host: new URL(url).host },
      agent: new http.Agent(), // The global one may add a proxy of its own.
    };
    const response = await new Promise((resolve, reject) => http.get(options, resolve).on("error", reject));
    console.log(response.statusCode, (await text(response)).trim());
  }
}

main();
