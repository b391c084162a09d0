<?xml version="1.0" encoding="UTF-8"?>
<topics>
  <topic lang="es">
    <identifier>201</identifier>
    <title>Causas del declive de las abejas</title>
    <description>¿Por qué disminuyen las abejas domésticas y silvestres?</description>
    <narrative>Son muy relevantes los documentos que explican al menos una causa. Los que solo mencionan el declive son parcialmente relevantes. La vida normal de las abejas no es relevante.</narrative>
  </topic>
  <topic lang="es">
    <identifier>202</identifier>
    <title>Retroceso de los glaciares de montaña</title>
    <description>¿A qué ritmo pierden hielo los glaciares de montaña?</description>
    <narrative>Son muy relevantes los documentos que dan la magnitud o el ritmo de la pérdida. Los que tratan sus efectos secundarios son parcialmente relevantes. El hielo marino y la formación del paisaje no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>203</identifier>
    <title>Orientación de las aves migratorias</title>
    <description>¿Qué sentidos y señales usan las aves para orientarse durante la migración?</description>
    <narrative>Son muy relevantes los documentos que explican un medio de orientación. Las descripciones de las rutas son parcialmente relevantes. Los lugares de descanso y otros animales no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>204</identifier>
    <title>Blanqueamiento del coral</title>
    <description>¿Por qué se blanquean los corales y qué le ocurre después al arrecife?</description>
    <narrative>Son muy relevantes los documentos que explican el blanqueamiento o sus efectos. Una mención de pasada es parcialmente relevante. El crecimiento de los arrecifes y otras amenazas no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>205</identifier>
    <title>Resistencia a los antibióticos</title>
    <description>¿Cómo se vuelven resistentes las bacterias a los antibióticos y cómo se propaga la resistencia?</description>
    <narrative>Son muy relevantes los documentos que explican cómo surge o se propaga. Otros tratamientos para infecciones resistentes son parcialmente relevantes. El origen y la acción normal de los antibióticos no son relevantes.</narrative>
  </topic>
  <topic lang="es">
    <identifier>206</identifier>
    <title>Sueño y memoria</title>
    <description>¿Cómo influye el sueño en el aprendizaje y la memoria de las personas?</description>
    <narrative>Son muy relevantes los documentos que describen un experimento o un mecanismo. Los olvidos o las malas notas citados entre los efectos de dormir poco son parcialmente relevantes. Los animales y las máquinas no son relevantes.</narrative>
  </topic>
</topics>
