<?xml version="1.0" encoding="UTF-8"?>
<topics>
  <topic lang="de">
    <identifier>201</identifier>
    <title>Ursachen des Bienensterbens</title>
    <description>Warum gehen Honigbienen und Wildbienen zurück?</description>
    <narrative>Sehr relevant sind Dokumente, die mindestens eine Ursache erklären. Eine bloße Erwähnung des Rückgangs ist teilweise relevant. Das normale Leben der Bienen ist nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>202</identifier>
    <title>Rückzug der Gebirgsgletscher</title>
    <description>Wie schnell verlieren die Gletscher im Gebirge ihr Eis?</description>
    <narrative>Sehr relevant sind Dokumente, die Ausmaß oder Tempo des Verlusts nennen. Dokumente über Nebenfolgen sind teilweise relevant. Meereis und die Formung von Landschaften sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>203</identifier>
    <title>Orientierung der Zugvögel</title>
    <description>Mit welchen Sinnen und Hinweisen finden Vögel auf dem Zug ihren Weg?</description>
    <narrative>Sehr relevant sind Dokumente, die ein Mittel der Orientierung erklären. Beschreibungen der Zugrouten sind teilweise relevant. Rastplätze und andere Tiere sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>204</identifier>
    <title>Korallenbleiche</title>
    <description>Warum bleichen Korallen aus, und was geschieht danach mit dem Riff?</description>
    <narrative>Sehr relevant sind Dokumente, die die Bleiche oder ihre Folgen erklären. Eine beiläufige Erwähnung ist teilweise relevant. Das Wachstum von Riffen und andere Gefahren sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>205</identifier>
    <title>Resistenz gegen Antibiotika</title>
    <description>Wie werden Bakterien gegen Antibiotika resistent, und wie breitet sich die Resistenz aus?</description>
    <narrative>Sehr relevant sind Dokumente, die Entstehung oder Ausbreitung erklären. Andere Behandlungen resistenter Infektionen sind teilweise relevant. Herkunft und normale Wirkung von Antibiotika sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>206</identifier>
    <title>Schlaf und Gedächtnis</title>
    <description>Wie wirkt Schlaf auf das Lernen und das Gedächtnis von Menschen?</description>
    <narrative>Sehr relevant sind Dokumente, die einen Versuch oder einen Mechanismus beschreiben. Vergesslichkeit oder schlechte Noten als eine Folge von Schlafmangel sind teilweise relevant. Tiere und Maschinen sind nicht relevant.</narrative>
  </topic>
</topics>
