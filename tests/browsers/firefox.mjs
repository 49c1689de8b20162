// Drives Firefox for drivers.py: a JSON command on each line in, and a JSON answer on each line out.
import { createInterface } from "node:readline";
import puppeteer from "puppeteer-core";

const [executablePath, downloads] = process.argv.slice(2);
const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath,
  defaultViewport: { width: 1366, height: 768 },
  extraPrefsFirefox: {
    "media.cubeb.force_mock_context": true, // With no sound card, the audio clock would stand still.
    "browser.download.folderList": 2,
    "browser.download.dir": downloads,
  },
});
const [page] = await browser.pages();

const commands = {
  goto: async (url) => void (await page.goto(url)),
  evaluate: (expression) => page.evaluate(expression),
  async key([key, times]) {
    for (let repeat = 0; repeat < times; repeat++) await page.keyboard.down(key);
    await page.keyboard.up(key);
  },
  async drag([first, ...rest]) {
    await page.mouse.move(...first);
    await page.mouse.down();
    for (const point of rest) await page.mouse.move(...point);
    await page.mouse.up();
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, argument] = JSON.parse(line);
  const answer = await commands[name](argument).then(
    (value) => ({ value }),
    (error) => ({ error: String(error) }),
  );
  console.log(JSON.stringify(answer));
}
await browser.close();
