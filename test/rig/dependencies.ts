/** As `pip install -t` leaves it. */
export function installedWheel(folder, name, version, { license = "MIT", bytes = 100 } = {}) {
  const info = `${name}-${version}.dist-info`;
  const files = {
    [`${name}/__init__.py`]: "#".repeat(bytes),
    [`${info}/METADATA`]: `Name: ${name}\nVersion: ${version}\nLicense-Expression: ${license}\n`,
  };
  files[`${info}/RECORD`] = [...Object.keys(files), `${info}/RECORD`].map((path) => `${path},,\n`).join("");
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
}
