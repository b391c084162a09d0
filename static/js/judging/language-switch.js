// Submitting the language switch offline would replace the screen by the browser's error page.

/** Submit the switch only if `probeUrl` answers. Otherwise reset it and show a notice. */
export function guardLanguageSwitch(probeUrl) {
  const form = document.querySelector(".language-switch");
  const errorNotice = document.getElementById("language-failed");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const isReachable = await fetch(probeUrl, { cache: "no-store" }).then(
      ({ status }) => status < 500,
      () => false,
    );
    errorNotice.hidden = isReachable;
    if (isReachable) return form.submit();
    form.reset();
    errorNotice.scrollIntoView({ block: "nearest" });
  });
}
