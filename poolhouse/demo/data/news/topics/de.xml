<?xml version="1.0" encoding="UTF-8"?>
<topics>
  <topic lang="de">
    <identifier>101</identifier>
    <title>Schäden durch Hochwasser</title>
    <description>Finde Berichte über Schäden und Evakuierungen bei Hochwasser an Flüssen.</description>
    <narrative>Sehr relevant sind Dokumente über ein bestimmtes Hochwasser und seine Folgen für Menschen, Häuser oder Felder. Dokumente über Schutz oder Versicherungen, die ein früheres Hochwasser erwähnen, sind teilweise relevant. Schäden durch Feuer oder Wind sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>102</identifier>
    <title>Neue Radwege</title>
    <description>Finde Berichte über Radwege, die eine Stadt gebaut oder beschlossen hat.</description>
    <narrative>Sehr relevant sind Dokumente, die eine bestimmte Strecke nennen. Forderungen nach Radwegen und beiläufige Erwähnungen sind teilweise relevant. Radrennen, Fußwege und Busspuren sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>103</identifier>
    <title>Öffnungszeiten von Bibliotheken</title>
    <description>Finde Berichte über geänderte Öffnungszeiten öffentlicher Bibliotheken.</description>
    <narrative>Sehr relevant sind Dokumente, nach denen eine Bibliothek länger oder kürzer öffnet. Eine nur erwogene Änderung ist teilweise relevant. Veranstaltungen und die Zeiten anderer Einrichtungen sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>104</identifier>
    <title>Steigende Mieten</title>
    <description>Finde Berichte über den Anstieg der Mieten für Wohnungen und Häuser.</description>
    <narrative>Sehr relevant sind Dokumente, die Ausmaß oder Ursachen eines Anstiegs nennen. Hohe Mieten als eine Ursache eines anderen Problems sind teilweise relevant. Mieten für Läden, Fahrzeuge oder Geräte sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>105</identifier>
    <title>Streiks im Nahverkehr</title>
    <description>Finde Berichte über Streiks der Beschäftigten bei Bussen, Straßenbahnen, U-Bahnen oder Zügen.</description>
    <narrative>Sehr relevant sind Berichte über einen geplanten, laufenden oder beendeten Streik. Eine beiläufige Erwähnung ist teilweise relevant. Streiks in anderen Branchen, auch im Güterverkehr, und andere Störungen sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>106</identifier>
    <title>Wasserbeschränkungen bei Dürre</title>
    <description>Finde Berichte über Verbote und Grenzen für den Verbrauch von Wasser wegen einer Dürre.</description>
    <narrative>Sehr relevant sind Dokumente, die sagen, was Haushalten oder Höfen verboten oder zugeteilt wird. Berichte über eine Dürre, die zu Beschränkungen führen könnte, sind teilweise relevant. Preise, Reparaturen und Abwasser sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>107</identifier>
    <title>Solaranlagen auf öffentlichen Gebäuden</title>
    <description>Finde Berichte über Solaranlagen auf Schulen, Krankenhäusern, Rathäusern und anderen öffentlichen Gebäuden.</description>
    <narrative>Sehr relevant sind Dokumente über eine solche Anlage oder ihre Planung. Eine Anlage als Detail anderer Arbeiten ist teilweise relevant. Privatwohnungen, Firmen und Solarparks sind nicht relevant.</narrative>
  </topic>
  <topic lang="de">
    <identifier>108</identifier>
    <title>Ärztemangel auf dem Land</title>
    <description>Finde Berichte über den Mangel an Hausärzten in Dörfern und ländlichen Gebieten.</description>
    <narrative>Sehr relevant sind Dokumente über einen Mangel oder eine Maßnahme dagegen. Eine beiläufige Erwähnung ist teilweise relevant. Ein Mangel in Städten oder in anderen Berufen ist nicht relevant.</narrative>
  </topic>
</topics>
