<?xml version="1.0" encoding="UTF-8"?>
<topics>
  <topic lang="ar">
    <identifier>201</identifier>
    <title>أسباب تناقص النحل</title>
    <description>لماذا تتراجع أعداد نحل العسل والنحل البري؟</description>
    <narrative>الوثائق الوثيقة الصلة تشرح سببا واحدا على الأقل. ومجرد ذكر التناقص ذو صلة جزئية. ولا صلة لحياة النحل العادية.</narrative>
  </topic>
  <topic lang="ar">
    <identifier>202</identifier>
    <title>تراجع الأنهار الجليدية الجبلية</title>
    <description>بأي سرعة تفقد الأنهار الجليدية في الجبال جليدها؟</description>
    <narrative>الوثائق الوثيقة الصلة تبين حجم الفقد أو سرعته. والوثائق عن آثاره الجانبية ذات صلة جزئية. ولا صلة لجليد البحار وتشكل التضاريس.</narrative>
  </topic>
  <topic lang="ar">
    <identifier>203</identifier>
    <title>كيف تهتدي الطيور المهاجرة</title>
    <description>ما الحواس والعلامات التي تحدد بها الطيور اتجاهها أثناء الهجرة؟</description>
    <narrative>الوثائق الوثيقة الصلة تشرح وسيلة لتحديد الاتجاه. ووصف طرق الهجرة ذو صلة جزئية. ولا صلة لأماكن الاستراحة والحيوانات الأخرى.</narrative>
  </topic>
  <topic lang="ar">
    <identifier>204</identifier>
    <title>ابيضاض المرجان</title>
    <description>ما سبب ابيضاض المرجان، وماذا يحدث للشعاب بعده؟</description>
    <narrative>الوثائق الوثيقة الصلة تشرح الابيضاض أو آثاره. وذكره عرضا ذو صلة جزئية. ولا صلة لنمو الشعاب والأخطار الأخرى.</narrative>
  </topic>
  <topic lang="ar">
    <identifier>205</identifier>
    <title>مقاومة المضادات الحيوية</title>
    <description>كيف تصبح البكتيريا مقاومة للمضادات الحيوية، وكيف تنتشر المقاومة؟</description>
    <narrative>الوثائق الوثيقة الصلة تشرح نشوء المقاومة أو انتشارها. والعلاجات الأخرى للعدوى المقاومة ذات صلة جزئية. ولا صلة لأصل المضادات الحيوية وعملها المعتاد.</narrative>
  </topic>
  <topic lang="ar">
    <identifier>206</identifier>
    <title>النوم والذاكرة</title>
    <description>كيف يؤثر النوم في التعلم والذاكرة عند الإنسان؟</description>
    <narrative>الوثائق الوثيقة الصلة تصف تجربة أو آلية. وذكر النسيان أو ضعف الدرجات بين آثار قلة النوم ذو صلة جزئية. ولا صلة للحيوانات والآلات.</narrative>
  </topic>
</topics>
